# Two company shares. Nothing here tells that the kubelet treats them differently.
apiVersion: v1
kind: PersistentVolume
metadata:
  name: archive
spec:
  capacity: {storage: 2Ti}
  accessModes: [ReadWriteMany]
  nfs: {server: files.example.com, path: /archive}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: team-share
spec:
  capacity: {storage: 8Ti}
  accessModes: [ReadWriteMany]
  flexVolume:
    driver: example/cifs
    options: {networkPath: //files.example.com/team}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: archive
spec:
  accessModes: [ReadWriteMany]
  storageClassName: ""
  volumeName: archive
  resources: {requests: {storage: 2Ti}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: team-share
spec:
  accessModes: [ReadWriteMany]
  storageClassName: ""
  volumeName: team-share
  resources: {requests: {storage: 8Ti}}
