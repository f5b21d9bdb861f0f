apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: shop.example/v1
kind: Cache
metadata:
  name: sessions
  namespace: shop
spec:
  size: 3
  podSecurityContext:
    seccompProfile: {type: Unconfined}
