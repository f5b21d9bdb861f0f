apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: plugin-hostmount-anyuid-v2
  namespace: devices
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:openshift:scc:hostmount-anyuid-v2
subjects:
  - kind: ServiceAccount
    name: plugin
    namespace: devices
