# Installs the provider standalone. The other files here are generated from the chart.
# There is no Namespace among them, so that deleting them cannot delete the state.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../package
  - rbac.yaml
  - tenant-roles.yaml
  - deployment.yaml
