apiVersion: platform.example.com/v1alpha1
kind: Bucket
metadata:
  name: {{ .Release.Name | quote }}
  annotations:
    # The app rolls out when its bucket is Healthy.
    argocd.argoproj.io/sync-wave: "-1"
spec:
  {{- toYaml .Values.bucket | nindent 2 }}
  writeConnectionSecretToRef:
    name: {{ .Release.Name }}-bucket
