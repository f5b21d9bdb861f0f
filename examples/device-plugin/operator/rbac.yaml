apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: device-plugins
rules:
  - apiGroups: [deviceplugin.intel.com]
    resources: [sgxdeviceplugins, sgxdeviceplugins/status, sgxdeviceplugins/finalizers]
    verbs: [get, list, watch, update]
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    verbs: [use]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: device-plugins
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: device-plugins
subjects:
  - kind: ServiceAccount
    name: operator
    namespace: devices
