apiVersion: v1
kind: Secret
metadata:
  labels:
    iac.crossplane.io/store: claim
  name: iac-store-claim-workspace-6f1c0a52-7d3e-4b19-9c44-0e5a8b2d7f31
stringData:
  data: |-
    {
      "scope": "Namespaced",
      "tenant": "team-a",
      "name": "db"
    }
type: iac.crossplane.io/store
