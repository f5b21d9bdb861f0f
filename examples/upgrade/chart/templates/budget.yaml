apiVersion: policy/v1beta1
kind: PodDisruptionBudget
metadata:
  name: orders
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: {{ .Values.labels.app }}
