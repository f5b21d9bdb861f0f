apiVersion: apps/v1
kind: Deployment
metadata:
  name: reports
  namespace: shop
spec:
  selector:
    matchLabels:
      app: reports
  template:
    metadata:
      labels:
        app: reports
    spec:
      containers:
        - name: reports
          image: registry.example/shop/reports:1.9
