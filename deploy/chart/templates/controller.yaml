{{- if .Values.controller.enabled }}
{{- $it := dict "root" $ "part" "controller" "port" 8080 "scheme" "HTTP" }}
{{ include "clearance.deployment" $it }}
            - controller
            {{- range .Values.controller.clusterRoles }}
            - {{ printf "--cluster-role=%s" . | quote }}
            {{- end }}
            - --log-level={{ .Values.logLevel }}
---
{{ include "clearance.common" $it }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "clearance.clusterMetadata" $it | nindent 2 }}
  annotations:
    waive.clearance.dev/operator-missing-finalizers: the controller sets no owner references
rules:
  - apiGroups: [clearance.dev]
    resources: [sccgrants]
    verbs: [list, watch, patch]
  - apiGroups: [clearance.dev]
    resources: [sccgrants/status]
    verbs: [patch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  {{- with .Values.controller.sccs }}
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: {{ toJson . }}
    verbs: [use{{ if $.Values.controller.adoption }}, get, update{{ end }}]
  {{- end }}
  {{- with .Values.controller.clusterRoles }}
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: {{ toJson . }}
    verbs: [bind]
  {{- end }}
  {{- if .Values.controller.adoption }}
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    verbs: [get]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "clearance.metadata" $it | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [clearance-controller]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "clearance.metadata" $it | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "clearance.name" $it }}}
{{ include "clearance.subjects" $it }}
{{- end }}
