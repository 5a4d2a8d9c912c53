apiVersion: v1
kind: Secret
metadata:
  annotations:
    iac.crossplane.io/id: "c0c0c0c0c0c0c0c0c0c0c0c0c0c0c0c0"
    iac.crossplane.io/touched: "2026-12-30T08:00:00Z"
  labels:
    iac.crossplane.io/store: shared
  name: iac-store-shared-7b5ecea2ac7d33298ae4ffdd5a4a144c
type: iac.crossplane.io/store
