# What runs on the two workers.
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  nodeName: worker-1
  containers:
    - name: web
      image: registry.example/web:4
      envFrom:
        - secretRef: {name: session-key}
  volumes:
    - name: uploads
      persistentVolumeClaim: {claimName: uploads}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: uploads}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 10Gi}
  claimRef: {namespace: shop, name: uploads}
  csi:
    driver: smb.csi.k8s.io
    volumeHandle: uploads
    nodeStageSecretRef: {namespace: storage, name: share-login}
---
apiVersion: v1
kind: Pod
metadata: {name: runner, namespace: ci}
spec:
  nodeName: worker-1
  serviceAccountName: runner
  containers:
    - {name: runner, image: registry.example/runner:2}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: runner, namespace: payments}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects:
  - {kind: ServiceAccount, namespace: ci, name: runner}
---
apiVersion: v1
kind: Pod
metadata: {name: ledger, namespace: payments}
spec:
  nodeName: worker-2
  containers:
    - {name: ledger, image: registry.example/ledger:9}
  volumes:
    - name: keys
      secret: {secretName: card-keys}
