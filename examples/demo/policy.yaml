# Nothing runs without a grant. This one lets every namespace run anything, so replace it before you share the cluster.
apiVersion: iac.m.crossplane.io/v1beta1
kind: ModulePolicy
metadata:
  name: everything
spec:
  namespaceSelector: {}
  modules: ["**"]
  providerConfigs: ["*"]
  allowTenantCode: true
