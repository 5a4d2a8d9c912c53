# Installs the provider standalone. The resources here are generated from the chart.
# There is no Namespace among them, so that deleting them cannot delete the state.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../package
  - admission.yaml
  - network-policy.yaml
  - rbac.yaml
  - tenant-roles.yaml
  - deployment.yaml
configurations:
  - namespace-fields.yaml
