apiVersion: v1
kind: Secret
metadata:
  annotations:
    iac.crossplane.io/size: "48"
    iac.crossplane.io/tenant: "team-a"
  labels:
    iac.crossplane.io/store: chunk
  name: iac-store-chunk-c0c0c0c0c0c0c0c0c0c0c0c0c0c0c0c0-0
immutable: true
data:
  data: H4sIAAAAAAAC/yvJSFVIy8xJLVYoyUgsARKpCrn5KaU5qQqlxanFAIgpjVkeAAAA
type: iac.crossplane.io/store
