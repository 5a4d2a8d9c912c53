{{- if .Values.jobs.enabled }}
{{- range prepend .Values.shards "" }}
{{- $suffix := include "provider-iac.suffix" (dict "Shard" .) }}
---
apiVersion: v1
kind: Service
metadata:
  name: provider-iac-jobs{{ $suffix }}
  namespace: {{ include "provider-iac.namespace" $ }}
  {{- include "provider-iac.metadata" $ | nindent 2 }}
spec:
  selector:
    app.kubernetes.io/name: provider-iac{{ $suffix }}
  ports:
    - name: https
      port: 8443
      targetPort: jobs
{{- end }}
{{- if .Values.jobs.networkPolicy.create }}
{{- range prepend .Values.jobs.networkPolicy.namespaces (include "provider-iac.namespace" . | trimAll "\"") | uniq }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: provider-iac-jobs
  namespace: {{ quote . }}
  {{- include "provider-iac.metadata" $ | nindent 2 }}
spec:
  podSelector:
    matchExpressions:
      - {key: iac.crossplane.io/job, operator: Exists}
  policyTypes: [Ingress, Egress]
  egress:
    {{- include "provider-iac.egress" $ | nindent 4 }}
    {{- with $.Values.jobs.networkPolicy.extraEgress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
{{- end }}
{{- end }}
