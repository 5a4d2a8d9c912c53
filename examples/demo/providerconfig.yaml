# Workspaces use this config unless they name another. It has no credentials, and keeps state in the built-in store.
apiVersion: iac.m.crossplane.io/v1beta1
kind: ClusterProviderConfig
metadata:
  name: default
spec: {}
