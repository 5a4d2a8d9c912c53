# One-time requests to the network of ordering.yaml.
apiVersion: iac.m.crossplane.io/v1beta1
kind: WorkspaceAction
metadata:
  name: export-network
spec:
  workspaceRef: {name: network}
  type: ExportState
  secretName: network-state
---
apiVersion: iac.m.crossplane.io/v1beta1
kind: WorkspaceAction
metadata:
  name: replace-vpc
spec:
  workspaceRef: {name: network}
  type: Replace
  addresses: [terraform_data.vpc]
