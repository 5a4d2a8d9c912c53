apiVersion: v2
name: provider-iac
description: Keeps OpenTofu and Terraform modules applied, as a Crossplane Provider or standalone.
type: application
version: 0.1.0
appVersion: v0.1.0
kubeVersion: ">=1.29.0-0"
home: https://github.com/provideriac/provider-iac
keywords: [crossplane, opentofu, terraform]
annotations:
  artifacthub.io/license: Apache-2.0
