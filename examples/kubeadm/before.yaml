# A cluster that began on an early release, and whose flags were carried from upgrade to upgrade.
apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
kubernetesVersion: v1.24.17
apiServer:
  extraArgs:
    authorization-mode: RBAC
    enable-admission-plugins: PodSecurityPolicy,AlwaysPullImages
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: system:node
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:node
subjects:
  - kind: Group
    name: system:nodes
