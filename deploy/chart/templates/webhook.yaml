{{- if .Values.webhook.enabled }}
{{- $it := dict "root" $ "part" "webhook" }}
{{- $name := include "clearance.name" $it }}
{{- $files := dict "config.yaml" (toYaml .Values.webhook.config) }}
{{- with .Values.webhook.baseline }}{{ $_ := set $files "baseline.json" . }}{{ end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "clearance.metadata" $it | nindent 2 }}
data:
  {{- toYaml $files | nindent 2 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "clearance.metadata" $it | nindent 2 }}
  {{- if eq .Values.webhook.certificate "service-ca" }}
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: {{ $name }}
  {{- end }}
spec:
  selector:
    {{- include "clearance.labels" $it | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: https}
---
{{ include "clearance.deployment" (dict "root" $ "part" "webhook" "port" 8443 "scheme" "HTTPS" "checksum" (toJson $files | sha256sum)) }}
            - serve
            - --tls-cert=/etc/clearance/tls/tls.crt
            - --tls-key=/etc/clearance/tls/tls.key
            - --config=/etc/clearance/config/config.yaml
            {{- if .Values.webhook.baseline }}
            - --baseline=/etc/clearance/config/baseline.json
            {{- end }}
            - --log-level={{ .Values.logLevel }}
          volumeMounts:
            - {name: tls, mountPath: /etc/clearance/tls, readOnly: true}
            - {name: config, mountPath: /etc/clearance/config, readOnly: true}
      volumes:
        - {name: tls, secret: {secretName: {{ $name }}}}
        - {name: config, configMap: {name: {{ $name }}}}
{{- end }}
