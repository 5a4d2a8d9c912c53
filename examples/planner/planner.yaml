# Plans the pull requests of one repository against this namespace's Workspaces.
# kubectl create secret generic forge --from-literal=token=TOKEN
apiVersion: iac.m.crossplane.io/v1beta1
kind: BranchPlanner
metadata:
  name: modules
spec:
  forge: Gitea
  repository: https://git.example.com/platform/modules
  secretRef: {name: forge}
  interval: 1m
  detail: Full
---
apiVersion: iac.m.crossplane.io/v1beta1
kind: Workspace
metadata:
  name: db
spec:
  forProvider:
    source: Remote
    module: git::https://git.example.com/platform/modules.git?ref=main
    entrypoint: db
    sourceSecretRef: {name: forge}
