apiVersion: apps/v1
kind: Deployment
metadata:
  name: site
  namespace: shop
spec:
  selector:
    matchLabels: {app: site}
  template:
    metadata:
      labels: {app: site}
    spec:
      containers:
        - name: nginx
          image: registry.example/site:1
          ports:
            - containerPort: 80
