# The newest 1.x release of a module, as pushed with `flux push artifact`.
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata:
  name: queue
spec:
  url: oci://registry.example.com/platform/queue
  ref: {semver: 1.x}
  interval: 5m
---
apiVersion: iac.m.crossplane.io/v1beta1
kind: Workspace
metadata:
  name: queue
spec:
  forProvider:
    source: Flux
    module: OCIRepository::queue
