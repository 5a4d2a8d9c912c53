# A module in a folder of a private repository. A commit to main that changes it is applied.
apiVersion: v1
kind: Secret
metadata:
  name: git
stringData:
  credentials: https://deploy:TOKEN@git.example.com
---
apiVersion: iac.m.crossplane.io/v1beta1
kind: ProviderConfig
metadata:
  name: git
spec:
  credentials:
    - {filename: .git-credentials, source: Secret, secretRef: {name: git, key: credentials}}
---
apiVersion: iac.m.crossplane.io/v1beta1
kind: Workspace
metadata:
  name: rds
spec:
  providerConfigRef: {kind: ProviderConfig, name: git}
  forProvider:
    source: Remote
    module: git::https://git.example.com/platform/modules.git?ref=main
    entrypoint: rds
