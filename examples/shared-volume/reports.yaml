apiVersion: apps/v1
kind: Deployment
metadata:
  name: reports
spec:
  selector:
    matchLabels: {app: reports}
  template:
    metadata:
      labels: {app: reports}
    spec:
      securityContext:
        runAsUser: 65534
        fsGroup: 65534
      containers:
        - name: reports
          image: example.com/reports:1.4
          volumeMounts:
            - {name: archive, mountPath: /archive}
            - {name: team, mountPath: /output, subPath: reports}
      volumes:
        - name: archive
          persistentVolumeClaim: {claimName: archive}
        - name: team
          persistentVolumeClaim: {claimName: team-share}
