# Flux fetches the repository, and the Workspace applies one folder of it.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: modules
spec:
  url: https://git.example.com/platform/modules.git
  ref: {branch: main}
  interval: 1m
---
apiVersion: iac.m.crossplane.io/v1beta1
kind: Workspace
metadata:
  name: rds
spec:
  forProvider:
    source: Flux
    module: GitRepository::modules
    entrypoint: rds
