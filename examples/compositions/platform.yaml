# What the Compositions in this folder share: the platform's AWS keys, and the grants.
# Put in your own keys. Here and in the Compositions, put in a repository that holds modules/.
apiVersion: v1
kind: Secret
metadata:
  name: platform-aws
  namespace: crossplane-system
stringData:
  id: KEY_ID
  secret: SECRET_KEY
---
# For claims, whose Workspaces are cluster-scoped.
apiVersion: iac.crossplane.io/v1beta1
kind: ProviderConfig
metadata:
  name: platform
spec:
  env:
    - {name: AWS_REGION, value: eu-west-1}
    - {name: AWS_ACCESS_KEY_ID, secretKeyRef: {namespace: crossplane-system, name: platform-aws, key: id}}
    - {name: AWS_SECRET_ACCESS_KEY, secretKeyRef: {namespace: crossplane-system, name: platform-aws, key: secret}}
---
apiVersion: iac.m.crossplane.io/v1beta1
kind: ModulePolicy
metadata:
  name: platform-claims
spec:
  namespaceSelector:
    matchLabels: {platform.example.com/enabled: "true"}
  workspaceScope: Cluster
  modules: ["git::https://git.example.com/platform/modules.git//*?ref=v1.*"]
  providerConfigs: [platform]
  providers: [hashicorp/aws]
---
# For namespaced composites.
apiVersion: iac.m.crossplane.io/v1beta1
kind: ClusterProviderConfig
metadata:
  name: platform
spec:
  env:
    - {name: AWS_REGION, value: eu-west-1}
    - {name: AWS_ACCESS_KEY_ID, secretKeyRef: {namespace: crossplane-system, name: platform-aws, key: id}}
    - {name: AWS_SECRET_ACCESS_KEY, secretKeyRef: {namespace: crossplane-system, name: platform-aws, key: secret}}
---
# This also serves a Workspace that a team writes itself, if its Role lets it.
apiVersion: iac.m.crossplane.io/v1beta1
kind: ModulePolicy
metadata:
  name: platform-composites
spec:
  namespaceSelector:
    matchLabels: {platform.example.com/enabled: "true"}
  workspaceScope: Namespaced
  modules: ["git::https://git.example.com/platform/modules.git//bucket?ref=v1.*"]
  providerConfigs: [platform]
  providers: [hashicorp/aws]
