podSecurityContext:
  fsGroup: 1001
securityContext:
  runAsUser: 1001
  readOnlyRootFilesystem: true
migrations:
  enabled: false
