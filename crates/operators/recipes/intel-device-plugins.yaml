# Every kind is cluster-wide, and becomes a DaemonSet that runs as `default` in the operator's own namespace.
- group: deviceplugin.intel.com
  kinds:
    [DlbDevicePlugin, DsaDevicePlugin, FpgaDevicePlugin, GpuDevicePlugin, IaaDevicePlugin, NpuDevicePlugin, QatDevicePlugin, SgxDevicePlugin]
  operator:
    name: Intel's device plugins operator
    version: 0.36.0
    image: intel-deviceplugin-operator
    usual-namespace: inteldeviceplugins-system
  variables:
    device: object.kind.replace('DevicePlugin', '').lowerAscii()
    plugin: "'intel-' + variables.device + '-plugin'"
    hasInit: object.spec.?initImage.orValue('') != ''
    hasConfig: variables.hasInit && object.spec.?provisioningConfig.orValue('') != ''
  makes:
    - controller: DaemonSet
      name: ${variables.plugin + '-' + object.metadata.name}
      namespace: ${params.operatorNamespace}
      template:
        metadata:
          labels: {app: "${variables.plugin}"}
        spec:
          automountServiceAccountToken: "${variables.device in ['fpga', 'gpu', 'npu'] ? null : false}"
          nodeSelector: "${object.spec.?nodeSelector.orValue({}).size() > 0 ? null : {'kubernetes.io/arch': 'amd64'}}"
          containers:
            - name: ${variables.plugin}
              image: ${'intel/' + variables.plugin + ':0.36.0'}
              imagePullPolicy: IfNotPresent
              securityContext:
                seLinuxOptions: "${variables.device == 'dlb' ? null : {'type': 'container_device_plugin_t'}}"
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
                seccompProfile: {type: RuntimeDefault}
      fields:
        - {from: object.spec, to: spec, only: [nodeSelector, tolerations]}
        - {from: object.spec.image, container: "${variables.plugin}", to: image}

        - when: variables.device == 'dlb'
          to: spec
          merge:
            containers:
              - name: intel-dlb-plugin
                resources: {requests: {cpu: 40m, memory: 15Mi}, limits: {cpu: 100m, memory: 30Mi}}
                volumeMounts:
                  - {name: devfs, mountPath: /dev, readOnly: true}
                  - {name: sysfs, mountPath: /sys/class/dlb2, readOnly: true}
                  - {name: kubeletsockets, mountPath: /var/lib/kubelet/device-plugins}
            volumes:
              - {name: devfs, hostPath: {path: /dev}}
              - {name: sysfs, hostPath: {path: /sys/class/dlb2}}
              - {name: kubeletsockets, hostPath: {path: /var/lib/kubelet/device-plugins}}
        - when: variables.device == 'dlb' && variables.hasInit
          to: spec
          merge:
            initContainers:
              - name: enable-vfs
                image: ${object.spec.initImage}
                imagePullPolicy: IfNotPresent
                securityContext: {privileged: true, readOnlyRootFilesystem: true}
                volumeMounts:
                  - {name: sysfs-devices, mountPath: /sys/devices}
                  - {name: sysfs-driver-dlb2, mountPath: /sys/bus/pci/drivers/dlb2}
            volumes:
              - {name: sysfs-devices, hostPath: {path: /sys/devices, type: DirectoryOrCreate}}
              - {name: sysfs-driver-dlb2, hostPath: {path: /sys/bus/pci/drivers/dlb2, type: DirectoryOrCreate}}

        - when: variables.device == 'dsa'
          to: spec
          merge:
            containers:
              - name: intel-dsa-plugin
                resources: {requests: {cpu: 50m, memory: 25Mi}, limits: {cpu: 100m, memory: 50Mi}}
                volumeMounts:
                  - {name: devfs, mountPath: /dev/dsa, readOnly: true}
                  - {name: chardevs, mountPath: /dev/char, readOnly: true}
                  - {name: sysfs, mountPath: /sys/bus/dsa, readOnly: true}
                  - {name: kubeletsockets, mountPath: /var/lib/kubelet/device-plugins}
            volumes:
              - {name: devfs, hostPath: {path: "${object.spec.?driver.orValue('') == 'vfio-pci' ? '/dev/vfio' : '/dev/dsa'}"}}
              - {name: chardevs, hostPath: {path: /dev/char}}
              - {name: sysfs, hostPath: {path: /sys/bus/dsa}}
              - {name: kubeletsockets, hostPath: {path: /var/lib/kubelet/device-plugins}}
        - when: variables.device == 'dsa' && variables.hasInit
          to: spec
          merge:
            initContainers:
              - name: intel-idxd-config-initcontainer
                image: ${object.spec.initImage}
                imagePullPolicy: IfNotPresent
                securityContext: &privileged
                    {privileged: true, seLinuxOptions: {type: container_device_plugin_init_t}, readOnlyRootFilesystem: true}
                volumeMounts:
                  - {name: sys-bus-dsa, mountPath: /sys/bus/dsa}
                  - {name: sys-bus-pci, mountPath: /sys/bus/pci}
                  - {name: sys-devices, mountPath: /sys/devices}
                  - {name: scratch, mountPath: /idxd-init/scratch}
            volumes:
              - {name: sys-bus-dsa, hostPath: {path: /sys/bus/dsa}}
              - {name: sys-bus-pci, hostPath: {path: /sys/bus/pci}}
              - {name: sys-devices, hostPath: {path: /sys/devices}}
              - {name: scratch, emptyDir: {}}
        - when: variables.device == 'dsa' && variables.hasConfig
          to: spec
          merge:
            initContainers: [{name: intel-idxd-config-initcontainer, volumeMounts: [{name: intel-dsa-config-volume, mountPath: /idxd-init/conf}]}]
            volumes: [{name: intel-dsa-config-volume, configMap: {name: "${object.spec.provisioningConfig}"}}]

        - when: variables.device == 'fpga'
          to: spec
          merge:
            containers:
              - name: intel-fpga-plugin
                resources: {requests: {cpu: 80m, memory: 30Mi}, limits: {cpu: 160m, memory: 60Mi}}
                volumeMounts:
                  - {name: devfs, mountPath: /dev, readOnly: true}
                  - {name: sysfs, mountPath: /sys/class, readOnly: true}
                  - {name: kubeletsockets, mountPath: /var/lib/kubelet/device-plugins}
                  - {name: cdidir, mountPath: /var/run/cdi}
            volumes:
              - {name: devfs, hostPath: {path: /dev}}
              - {name: sysfs, hostPath: {path: /sys/class}}
              - {name: kubeletsockets, hostPath: {path: /var/lib/kubelet/device-plugins}}
              - {name: cdidir, hostPath: {path: /var/run/cdi, type: DirectoryOrCreate}}
        - when: variables.device == 'fpga'
          to: spec
          merge:
            initContainers:
              - name: intel-fpga-initcontainer
                image: intel/intel-fpga-initcontainer:0.36.0
                imagePullPolicy: IfNotPresent
                securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false}
                volumeMounts:
                  - {name: intel-fpga-sw, mountPath: /opt/intel/fpga-sw}
            volumes:
              - {name: intel-fpga-sw, hostPath: {path: /opt/intel/fpga-sw, type: DirectoryOrCreate}}

        - when: variables.device == 'gpu'
          to: spec
          merge:
            containers:
              - name: intel-gpu-plugin
                resources: {requests: {cpu: 40m, memory: 45Mi}, limits: {cpu: 100m, memory: 90Mi}}
                volumeMounts:
                  - {name: devfs, mountPath: /dev/dri, readOnly: true}
                  - {name: sysfsdrm, mountPath: /sys/class/drm, readOnly: true}
                  - {name: kubeletsockets, mountPath: /var/lib/kubelet/device-plugins}
                  - {name: cdipath, mountPath: /var/run/cdi}
            volumes:
              - {name: devfs, hostPath: {path: /dev/dri}}
              - {name: sysfsdrm, hostPath: {path: /sys/class/drm}}
              - {name: kubeletsockets, hostPath: {path: /var/lib/kubelet/device-plugins}}
              - {name: cdipath, hostPath: {path: /var/run/cdi, type: DirectoryOrCreate}}
        - when: variables.device == 'gpu' && variables.hasInit
          to: spec
          merge:
            initContainers:
              - name: intel-gpu-initcontainer
                image: ${object.spec.initImage}
                imagePullPolicy: IfNotPresent
                securityContext: &hook {seLinuxOptions: {type: container_device_plugin_init_t}, readOnlyRootFilesystem: true}
                volumeMounts:
                  - {name: nfd-sources, mountPath: /etc/kubernetes/node-feature-discovery/source.d/}
            volumes:
              - {name: nfd-sources, hostPath: {path: /etc/kubernetes/node-feature-discovery/source.d/, type: DirectoryOrCreate}}

        - when: variables.device == 'iaa'
          to: spec
          merge:
            containers:
              - name: intel-iaa-plugin
                resources: {requests: {cpu: 60m, memory: 25Mi}, limits: {cpu: 120m, memory: 50Mi}}
                volumeMounts:
                  - {name: devfs, mountPath: /dev/iax, readOnly: true}
                  - {name: chardevs, mountPath: /dev/char, readOnly: true}
                  - {name: sysfs, mountPath: /sys/bus/dsa/devices, readOnly: true}
                  - {name: kubeletsockets, mountPath: /var/lib/kubelet/device-plugins}
            volumes:
              - {name: devfs, hostPath: {path: /dev/iax}}
              - {name: chardevs, hostPath: {path: /dev/char}}
              - {name: sysfs, hostPath: {path: /sys/bus/dsa/devices}}
              - {name: kubeletsockets, hostPath: {path: /var/lib/kubelet/device-plugins}}
        - when: variables.device == 'iaa' && variables.hasInit
          to: spec
          merge:
            initContainers:
              - name: intel-iaa-initcontainer
                image: ${object.spec.initImage}
                imagePullPolicy: IfNotPresent
                securityContext: *privileged
                volumeMounts:
                  - {name: sys-bus-dsa, mountPath: /sys/bus/dsa}
                  - {name: sys-devices, mountPath: /sys/devices}
                  - {name: scratch, mountPath: /idxd-init/scratch}
            volumes:
              - {name: sys-bus-dsa, hostPath: {path: /sys/bus/dsa}}
              - {name: sys-devices, hostPath: {path: /sys/devices}}
              - {name: scratch, emptyDir: {}}
        - when: variables.device == 'iaa' && variables.hasConfig
          to: spec
          merge:
            initContainers: [{name: intel-iaa-initcontainer, volumeMounts: [{name: intel-iaa-config-volume, mountPath: /idxd-init/conf}]}]
            volumes: [{name: intel-iaa-config-volume, configMap: {name: "${object.spec.provisioningConfig}"}}]

        - when: variables.device == 'npu'
          to: spec
          merge:
            containers:
              - name: intel-npu-plugin
                resources: {requests: {cpu: 40m, memory: 45Mi}, limits: {cpu: 100m, memory: 90Mi}}
                volumeMounts:
                  - {name: devfs, mountPath: /dev/accel, readOnly: true}
                  - {name: sysfsaccel, mountPath: /sys/class/accel, readOnly: true}
                  - {name: kubeletsockets, mountPath: /var/lib/kubelet/device-plugins}
            volumes:
              - {name: devfs, hostPath: {path: /dev/accel}}
              - {name: sysfsaccel, hostPath: {path: /sys/class/accel}}
              - {name: kubeletsockets, hostPath: {path: /var/lib/kubelet/device-plugins}}

        - when: variables.device == 'qat'
          to: spec
          merge:
            containers:
              - name: intel-qat-plugin
                resources: {requests: {cpu: 70m, memory: 15Mi}, limits: {cpu: 140m, memory: 30Mi}}
                volumeMounts:
                  - {name: devdir, mountPath: /dev/vfio, readOnly: true}
                  - {name: debugfsdir, mountPath: /sys/kernel/debug, readOnly: true}
                  - {name: pcidir, mountPath: /sys/bus/pci}
                  - {name: kubeletsockets, mountPath: /var/lib/kubelet/device-plugins}
            volumes:
              - {name: devdir, hostPath: {path: /dev/vfio}}
              - {name: debugfsdir, hostPath: {path: /sys/kernel/debug}}
              - {name: pcidir, hostPath: {path: /sys/bus/pci}}
              - {name: kubeletsockets, hostPath: {path: /var/lib/kubelet/device-plugins}}
        - when: variables.device == 'qat' && variables.hasInit
          to: spec
          merge:
            initContainers:
              - name: intel-qat-initcontainer
                image: ${object.spec.initImage}
                imagePullPolicy: IfNotPresent
                securityContext: *privileged
                volumeMounts:
                  - {name: sysfs, mountPath: /sys}
            volumes:
              - {name: sysfs, hostPath: {path: /sys, type: DirectoryOrCreate}}
        - when: variables.device == 'qat' && variables.hasConfig
          to: spec
          merge:
            initContainers: [{name: intel-qat-initcontainer, volumeMounts: [{name: intel-qat-config-volume, mountPath: /qat-init/conf}]}]
            volumes: [{name: intel-qat-config-volume, configMap: {name: "${object.spec.provisioningConfig}", defaultMode: 288}}]

        - when: variables.device == 'sgx'
          to: spec
          merge:
            containers:
              - name: intel-sgx-plugin
                resources: {requests: {cpu: 40m, memory: 15Mi}, limits: {cpu: 100m, memory: 30Mi}}
                volumeMounts:
                  - {name: kubeletsockets, mountPath: /var/lib/kubelet/device-plugins}
                  - {name: sgx-enclave, mountPath: /dev/sgx_enclave, readOnly: true}
                  - {name: sgx-provision, mountPath: /dev/sgx_provision, readOnly: true}
                  - {name: cdipath, mountPath: /var/run/cdi}
            volumes:
              - {name: kubeletsockets, hostPath: {path: /var/lib/kubelet/device-plugins}}
              - {name: sgx-enclave, hostPath: {path: /dev/sgx_enclave, type: CharDevice}}
              - {name: sgx-provision, hostPath: {path: /dev/sgx_provision, type: CharDevice}}
              - {name: cdipath, hostPath: {path: /var/run/cdi, type: DirectoryOrCreate}}
        - when: variables.device == 'sgx' && variables.hasInit
          to: spec
          merge:
            initContainers:
              - name: intel-sgx-initcontainer
                image: ${object.spec.initImage}
                imagePullPolicy: IfNotPresent
                securityContext: *hook
                volumeMounts:
                  - {name: nfd-features, mountPath: /etc/kubernetes/node-feature-discovery/source.d/}
            volumes:
              - {name: nfd-features, hostPath: {path: /etc/kubernetes/node-feature-discovery/source.d/, type: DirectoryOrCreate}}
