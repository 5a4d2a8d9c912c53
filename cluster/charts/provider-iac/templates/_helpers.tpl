{{/* Names are fixed: the provider serves the whole cluster, so there is one release. */}}

{{- define "provider-iac.namespace" -}}
{{ ternary .Values.crossplane.namespace .Release.Namespace (eq .Values.mode "crossplane") | quote }}
{{- end }}

{{- define "provider-iac.labels" -}}
labels:
  app.kubernetes.io/name: provider-iac
{{- end }}

{{/* The metadata of what the provider runs with, which stays for as long as the Provider does. */}}
{{- define "provider-iac.metadata" -}}
{{ include "provider-iac.labels" . }}
{{- if and .Values.keepOnUninstall (eq .Values.mode "crossplane") }}
annotations:
  helm.sh/resource-policy: keep
{{- end }}
{{- end }}

{{- define "provider-iac.reference" -}}
{{ $root := index . 0 -}}
{{ trimSuffix "/" $root.Values.registry }}/{{ index . 1 }}:{{ $root.Values.version | default $root.Chart.AppVersion }}
{{- end }}

{{/* The image that the provider runs. Crossplane runs the package. */}}
{{- define "provider-iac.image" -}}
{{- if eq .Values.mode "crossplane" -}}
{{ .Values.image | default .Values.crossplane.package | default (include "provider-iac.reference" (list . "xpkg/provider-iac")) }}
{{- else -}}
{{ .Values.image | default (include "provider-iac.reference" (list . "provider-iac")) }}
{{- end -}}
{{- end }}

{{/* What ends the names of a shard's objects. */}}
{{- define "provider-iac.suffix" -}}
{{ with .Shard }}-{{ . }}{{ end }}
{{- end }}
