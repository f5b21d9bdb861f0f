replicas: 2
storage: 1Gi
labels:
  app: orders
