apiVersion: apps/v1
kind: Deployment
metadata:
  name: operator
  namespace: devices
spec:
  selector:
    matchLabels:
      app: operator
  template:
    metadata:
      labels:
        app: operator
    spec:
      serviceAccountName: operator
      containers:
        - name: manager
          image: registry.example/devices/operator:0.36
