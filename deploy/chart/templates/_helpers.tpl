{{/* Each of these takes (dict "root" $ "part" "webhook" or "controller"). */}}

{{- define "clearance.name" -}}
{{ .root.Release.Name | trunc 50 | trimSuffix "-" }}-{{ .part }}
{{- end }}

{{- define "clearance.labels" -}}
app.kubernetes.io/name: clearance
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .part }}
{{- end }}

{{- define "clearance.clusterMetadata" -}}
name: {{ include "clearance.name" . }}
labels:
  {{- include "clearance.labels" . | nindent 2 }}
{{- end }}

{{- define "clearance.metadata" -}}
namespace: {{ .root.Release.Namespace | quote }}
{{ include "clearance.clusterMetadata" . }}
{{- end }}

{{/* Not empty on OpenShift. */}}
{{- define "clearance.openshift" -}}
{{- $said := .root.Values.openshift }}
{{- if ternary $said (.root.Capabilities.APIVersions.Has "security.openshift.io/v1") (kindIs "bool" $said) }}true{{ end }}
{{- end }}

{{- define "clearance.subjects" -}}
subjects:
  - {kind: ServiceAccount, namespace: {{ .root.Release.Namespace | quote }}, name: {{ include "clearance.name" . }}}
{{- end }}

{{/* The account, its binding to the ClusterRole of the same name, and the disruption budget. */}}
{{- define "clearance.common" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "clearance.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "clearance.clusterMetadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "clearance.name" . }}}
{{ include "clearance.subjects" . }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "clearance.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "clearance.labels" . | nindent 6 }}
{{- end }}

{{/* A Deployment up to its container's arguments. It also takes "port", "scheme" and "checksum". */}}
{{- define "clearance.deployment" -}}
{{- $values := .root.Values -}}
{{- $openshift := include "clearance.openshift" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "clearance.metadata" . | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels:
      {{- include "clearance.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "clearance.labels" . | nindent 8 }}
      {{- if or .checksum $openshift }}
      annotations:
        {{- with .checksum }}
        clearance.dev/checksum: {{ . | quote }}
        {{- end }}
        {{- if $openshift }}
        # The controller may use wider SCCs in order to grant them, and must not run under one.
        openshift.io/required-scc: restricted-v2
        {{- end }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "clearance.name" . }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "clearance.labels" . | nindent 14 }}
      {{- range $key, $value := dict "nodeSelector" $values.nodeSelector "tolerations" $values.tolerations "priorityClassName" $values.priorityClassName "imagePullSecrets" $values.image.pullSecrets }}
      {{- with $value }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
        - name: {{ .part }}
          image: {{ printf "%s:%s" $values.image.repository (toString (default .root.Chart.AppVersion $values.image.tag)) | quote }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources: {{ toJson (get $values .part).resources }}
          ports:
            - {name: {{ lower .scheme }}, containerPort: {{ .port }}}
          livenessProbe:
            httpGet: {path: /healthz, port: {{ lower .scheme }}, scheme: {{ .scheme }}}
          readinessProbe:
            httpGet: {path: /readyz, port: {{ lower .scheme }}, scheme: {{ .scheme }}}
            periodSeconds: 2
          args:
{{- end }}
