{{- if (.Values.webhook).enabled }}
{{- range prepend .Values.shards "" }}
{{- $suffix := include "provider-iac.suffix" (dict "Shard" .) }}
---
apiVersion: v1
kind: Service
metadata:
  name: provider-iac-hooks{{ $suffix }}
  namespace: {{ include "provider-iac.namespace" $ }}
  {{- include "provider-iac.metadata" $ | nindent 2 }}
spec:
  selector:
    app.kubernetes.io/name: provider-iac{{ $suffix }}
  ports:
    - name: http
      port: 80
      targetPort: forge-hooks
{{- end }}
{{- end }}
