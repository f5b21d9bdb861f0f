apiVersion: deviceplugin.intel.com/v1
kind: SgxDevicePlugin
metadata:
  name: sgx
spec:
  image: registry.example/devices/sgx-plugin:0.36
  enclaveLimit: 110
  provisionLimit: 110
