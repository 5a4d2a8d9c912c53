# A module from a private registry. The first version that fits stays until the constraint changes.
apiVersion: v1
kind: Secret
metadata:
  name: registry
stringData:
  cli-config: |
    credentials "registry.example.com" {
      token = "TOKEN"
    }
---
apiVersion: iac.m.crossplane.io/v1beta1
kind: ProviderConfig
metadata:
  name: registry
spec:
  credentials:
    - {filename: .terraformrc, source: Secret, secretRef: {name: registry, key: cli-config}}
---
apiVersion: iac.m.crossplane.io/v1beta1
kind: Workspace
metadata:
  name: queue
spec:
  providerConfigRef: {kind: ProviderConfig, name: registry}
  forProvider:
    source: Remote
    module: registry.example.com/platform/queue/aws
    moduleVersion: "~> 1.2"
