apiVersion: v1
kind: Secret
metadata:
  labels:
    iac.crossplane.io/store: claim
  name: iac-store-claim-address-0123456789abcdef0123456789abcdef
stringData:
  data: |-
    {
      "scope": "Namespaced",
      "tenant": "team-a",
      "name": "db"
    }
type: iac.crossplane.io/store
