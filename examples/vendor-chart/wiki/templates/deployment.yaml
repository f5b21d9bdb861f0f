apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels: {app: wiki}
  template:
    metadata:
      labels: {app: wiki}
    spec:
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- if .Values.migrations.enabled }}
      initContainers:
        - name: migrate
          image: registry.example/wiki:3
          securityContext:
            runAsUser: 1001
      {{- end }}
      containers:
        - name: wiki
          image: registry.example/wiki:3
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
