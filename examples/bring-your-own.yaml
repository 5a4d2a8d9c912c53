# A team runs its own repositories with its own keys. An administrator creates the policy, and the team the rest.
apiVersion: iac.m.crossplane.io/v1beta1
kind: ModulePolicy
metadata:
  name: payments
spec:
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: team-a}
  modules: ["git::ssh://git@git.example.com/payments/**"]
---
apiVersion: v1
kind: Secret
metadata:
  name: deploy-key
  namespace: team-a
stringData:
  identity: PRIVATE_KEY
  known_hosts: KNOWN_HOSTS
---
apiVersion: v1
kind: Secret
metadata:
  name: aws
  namespace: team-a
stringData:
  id: KEY_ID
  secret: SECRET_KEY
---
apiVersion: iac.m.crossplane.io/v1beta1
kind: ProviderConfig
metadata:
  name: payments
  namespace: team-a
spec:
  env:
    - {name: AWS_REGION, value: eu-west-1}
    - {name: AWS_ACCESS_KEY_ID, secretKeyRef: {name: aws, key: id}}
    - {name: AWS_SECRET_ACCESS_KEY, secretKeyRef: {name: aws, key: secret}}
---
apiVersion: iac.m.crossplane.io/v1beta1
kind: Workspace
metadata:
  name: ledger
  namespace: team-a
spec:
  providerConfigRef: {kind: ProviderConfig, name: payments}
  forProvider:
    source: Remote
    module: git::ssh://git@git.example.com/payments/infra.git//ledger?ref=main
    sourceSecretRef: {name: deploy-key}
