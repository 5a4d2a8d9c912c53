# Whoever can push a branch to this repository can then run code with the config default.
apiVersion: iac.m.crossplane.io/v1beta1
kind: ModulePolicy
metadata:
  name: previews
spec:
  namespaceSelector:
    matchLabels: {previews: allowed}
  modules: ["git::https://git.example.com/platform/modules.git"]
  providerConfigs: [default]
  allowPreviews: true
