{{- /* A release that is upgraded with --reuse-values lacks the value, and gets the policy too. */ -}}
{{- if ne (toString (.Values.networkPolicy).create) "false" -}}
{{- /* The lookup adds the port of an unusual API server. It finds nothing under `helm template`. */ -}}
{{- $apiPorts := list 443 6443 8443 16443 -}}
{{- range (lookup "discovery.k8s.io/v1" "EndpointSlice" "default" "kubernetes").ports }}
{{- $apiPorts = append $apiPorts (int .port) }}
{{- end -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: provider-iac
  namespace: {{ include "provider-iac.namespace" . }}
  {{- include "provider-iac.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchExpressions:
      - key: app.kubernetes.io/name
        operator: In
        values: [provider-iac{{ range .Values.shards }}, provider-iac-{{ . }}{{ end }}]
  policyTypes: [Egress]
  egress:
    {{- include "provider-iac.egress" . | nindent 4 }}
    # Cilium matches neither nodes nor the API server by address, so the API server is allowed by its port.
    - ports:
        {{- range uniq $apiPorts }}
        - {protocol: TCP, port: {{ . }}}
        {{- end }}
    # EKS Pod Identity answers only to the pod's own token, which the sandbox hides from runs.
    - to:
        - ipBlock: {cidr: 169.254.170.23/32}
        - ipBlock: {cidr: "fd00:ec2::23/128"}
      ports:
        - {protocol: TCP, port: 80}
    {{- with (.Values.networkPolicy).extraEgress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
