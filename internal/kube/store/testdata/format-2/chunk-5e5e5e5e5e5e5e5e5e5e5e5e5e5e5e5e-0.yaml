apiVersion: v1
kind: Secret
metadata:
  annotations:
    iac.crossplane.io/size: "56"
    iac.crossplane.io/tenant: "team-a"
  labels:
    iac.crossplane.io/store: chunk
  name: iac-store-chunk-5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e-0
immutable: true
data:
  data: H4sIAAAAAAAC/6tWKkstKs7Mz1OyMtFRysnMS01MT1WygrN0lIpTizITc5SsjGsBRVO4eiwAAAA=
type: iac.crossplane.io/store
