{{- if .Values.cliConfig -}}
apiVersion: v1
kind: Secret
metadata:
  name: provider-iac-cli-config
  namespace: {{ include "provider-iac.namespace" . }}
  {{- include "provider-iac.metadata" . | nindent 2 }}
data:
  cli.tfrc: {{ b64enc .Values.cliConfig }}
{{- end }}
