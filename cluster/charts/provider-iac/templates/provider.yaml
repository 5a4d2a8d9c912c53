{{- if eq .Values.mode "crossplane" -}}
{{- /* The lookup finds nothing under `helm template`, which knows no cluster. */ -}}
{{- if and (not (.Capabilities.APIVersions.Has "pkg.crossplane.io/v1")) (lookup "v1" "Namespace" "" "default") }}
{{- fail "this cluster has no Crossplane: install it first, or add --set mode=standalone" }}
{{- end -}}
apiVersion: pkg.crossplane.io/v1
kind: Provider
metadata:
  name: provider-iac
  {{- include "provider-iac.metadata" . | nindent 2 }}
spec:
  package: {{ .Values.crossplane.package | default (include "provider-iac.reference" (list . "xpkg/provider-iac")) | quote }}
  packagePullPolicy: {{ .Values.imagePullPolicy }}
  {{- with .Values.imagePullSecrets }}
  packagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  runtimeConfigRef:
    name: provider-iac
---
apiVersion: pkg.crossplane.io/v1beta1
kind: DeploymentRuntimeConfig
metadata:
  name: provider-iac
  {{- include "provider-iac.metadata" . | nindent 2 }}
spec:
  # By default the name changes with each revision, and nothing could be bound to it.
  serviceAccountTemplate:
    metadata:
      name: provider-iac
      {{- with .Values.serviceAccount.annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
  deploymentTemplate:
    spec:
      replicas: {{ int .Values.replicas }}
      selector: {}
      template:
        {{- include "provider-iac.pod" . | nindent 8 }}
{{- end }}
