{{- if eq .Values.mode "standalone" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: provider-iac
  namespace: {{ include "provider-iac.namespace" . }}
  {{- include "provider-iac.labels" . | nindent 2 }}
spec:
  replicas: {{ int .Values.replicas }}
  selector:
    matchLabels:
      app.kubernetes.io/name: provider-iac
  template:
    {{- include "provider-iac.pod" . | nindent 4 }}
{{- end }}
