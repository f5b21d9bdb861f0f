{{- if .Values.webhook.enabled }}
{{- $it := dict "root" $ "part" "webhook" }}
{{ include "clearance.common" $it }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "clearance.clusterMetadata" $it | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [namespaces, persistentvolumeclaims, persistentvolumes]
    verbs: [get, list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csidrivers]
    verbs: [list, watch]
  {{- if include "clearance.openshift" $it }}
  # To tell which SCC a template's pods will get, and so which fsGroup.
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    verbs: [list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings, clusterroles, clusterrolebindings]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [list, watch]
  {{- end }}
{{- end }}
