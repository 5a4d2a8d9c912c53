{{- /* Templates, because Helm never upgrades what is in a chart's crds folder. */ -}}
{{- if eq .Values.mode "standalone" }}
{{- range $_, $file := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := toString $file | fromYaml }}
{{- if $.Values.keepOnUninstall }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{- end }}
---
{{ toYaml $crd }}
{{- else }}
{{- fail "the chart has no CRDs: files/crds has to be a symbolic link to package/crds. Use a checkout with links, or the packaged chart" }}
{{- end }}
{{- end }}
