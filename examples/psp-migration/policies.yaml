# Every service account may use this one.
apiVersion: policy/v1beta1
kind: PodSecurityPolicy
metadata:
  name: apps
  annotations:
    seccomp.security.alpha.kubernetes.io/allowedProfileNames: runtime/default
    seccomp.security.alpha.kubernetes.io/defaultProfileName: runtime/default
spec:
  allowPrivilegeEscalation: false
  requiredDropCapabilities: [ALL]
  readOnlyRootFilesystem: true
  runAsUser: {rule: MustRunAs, ranges: [{min: 1000, max: 1999}]}
  fsGroup: {rule: MustRunAs, ranges: [{min: 1000, max: 1999}]}
  supplementalGroups: {rule: RunAsAny}
  seLinux: {rule: RunAsAny}
  volumes: [configMap, emptyDir, persistentVolumeClaim, projected, secret]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: psp-apps}
rules:
  - {apiGroups: [policy], resources: [podsecuritypolicies], resourceNames: [apps], verbs: [use]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: psp-apps}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: psp-apps}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: 'system:serviceaccounts'}
---
# The log agent may read the node's logs, and nothing else of the node.
apiVersion: policy/v1beta1
kind: PodSecurityPolicy
metadata:
  name: log-reader
spec:
  runAsUser: {rule: RunAsAny}
  fsGroup: {rule: RunAsAny}
  supplementalGroups: {rule: RunAsAny}
  seLinux: {rule: RunAsAny}
  volumes: [hostPath, secret]
  allowedHostPaths:
    - {pathPrefix: /var/log, readOnly: true}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: agent, namespace: logging}
rules:
  - {apiGroups: [policy], resources: [podsecuritypolicies], resourceNames: [log-reader], verbs: [use]}
  - {apiGroups: [''], resources: [configmaps], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: agent, namespace: logging}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: agent}
subjects:
  - {kind: ServiceAccount, name: agent, namespace: logging}
