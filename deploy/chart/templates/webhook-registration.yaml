{{- if .Values.webhook.enabled }}
{{- $it := dict "root" $ "part" "webhook" }}
{{- $name := include "clearance.name" $it }}
{{- $host := printf "%s.%s.svc" $name .Release.Namespace }}
{{- $source := .Values.webhook.certificate }}
{{- $keys := dict }}
{{- if eq $source "generated" }}
{{- /* An upgrade keeps the keys, or the API server would distrust the replicas that still run. */}}
{{- $keys = (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
{{- if not (hasKey $keys "ca.crt") }}
{{- $authority := genCA $name 3650 }}
{{- $issued := genSignedCert $host nil (list $host) 3650 $authority }}
{{- $keys = dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $issued.Cert) "tls.key" (b64enc $issued.Key) }}
{{- end }}
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  {{- include "clearance.metadata" $it | nindent 2 }}
data:
  {{- toYaml $keys | nindent 2 }}
---
{{- else if eq $source "cert-manager" }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "clearance.metadata" $it | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "clearance.metadata" $it | nindent 2 }}
spec:
  secretName: {{ $name }}
  commonName: {{ $name }}
  dnsNames: [{{ $host }}]
  issuerRef: {name: {{ $name }}}
---
{{- else if ne $source "service-ca" }}
{{- fail "webhook.certificate must be generated, cert-manager or service-ca" }}
{{- end }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "clearance.clusterMetadata" $it | nindent 2 }}
  {{- if eq $source "cert-manager" }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ $name }}
  {{- else if eq $source "service-ca" }}
  annotations:
    service.beta.openshift.io/inject-cabundle: "true"
  {{- end }}
webhooks:
  - name: workloads.clearance.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 5
    failurePolicy: {{ .Values.webhook.failurePolicy }}
    clientConfig:
      service: {namespace: {{ .Release.Namespace | quote }}, name: {{ $name }}, path: /validate}
      {{- with get $keys "ca.crt" }}
      caBundle: {{ . }}
      {{- end }}
    # The webhook's own pods and the cluster's start whether or not it answers.
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: {{ concat (list "kube-system" .Release.Namespace) .Values.webhook.excludedNamespaces | uniq | toJson }}
        - {key: openshift.io/run-level, operator: NotIn, values: ["0", "1"]}
    rules:
      {{- range $group, $resources := dict "" (list "pods" "pods/ephemeralcontainers" "replicationcontrollers") "apps" (list "deployments" "replicasets" "statefulsets" "daemonsets") "batch" (list "jobs" "cronjobs") "apps.openshift.io" (list "deploymentconfigs") "argoproj.io" (list "rollouts") }}
      - apiGroups: [{{ quote $group }}]
        apiVersions: ["*"]
        resources: {{ toJson $resources }}
        operations: [CREATE, UPDATE]
      {{- end }}
{{- end }}
