apiVersion: meta.pkg.crossplane.io/v1
kind: Provider
metadata:
  name: provider-iac
  annotations:
    meta.crossplane.io/source: github.com/provideriac/provider-iac
    meta.crossplane.io/license: Apache-2.0
    meta.crossplane.io/description: Keeps OpenTofu and Terraform modules applied.
    meta.crossplane.io/readme: |
      Declare a `Workspace`, and the provider plans it, applies that plan, repairs drift, and destroys it on deletion.

      Install it with its Helm chart, which adds the rights that Crossplane does not give a package:
      https://github.com/provideriac/provider-iac/blob/main/docs/install.md
spec:
  # No safe-start: the kinds work together, so none may be left inactive.
  capabilities: []
