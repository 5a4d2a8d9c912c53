# Patterns name what Flux fetches from, so they allow the same modules as Remote ones.
apiVersion: iac.m.crossplane.io/v1beta1
kind: ModulePolicy
metadata:
  name: flux-modules
spec:
  namespaceSelector:
    matchLabels: {modules: flux}
  modules:
    - git::https://git.example.com/platform/modules.git//rds?ref=main
    - oci://registry.example.com/platform/*?tag=1.*
    - s3://acme-modules/dns/**
  providerConfigs: [default]
