# The same cluster, ready for 1.25. Without `authorization-mode`, kubeadm writes `Node,RBAC`.
apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
kubernetesVersion: v1.24.17
apiServer:
  extraArgs:
    enable-admission-plugins: NodeRestriction,AlwaysPullImages
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: system:node
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:node
subjects: []
