# A team's own config, which logs in to Vault as a ServiceAccount. It takes a file
# from KV, and AWS keys that last for one run. docs/secret-managers.md has Vault's side.
# Put in your own address.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: deployer
---
apiVersion: iac.m.crossplane.io/v1beta1
kind: ProviderConfig
metadata:
  name: vault
spec:
  vault:
    address: https://vault.example.com:8200
    kubernetes:
      role: team
      serviceAccountRef: {name: deployer}
  env:
    - {name: AWS_ACCESS_KEY_ID, vault: {path: aws/creds/deploy, key: access_key}}
    - {name: AWS_SECRET_ACCESS_KEY, vault: {path: aws/creds/deploy, key: secret_key}}
  credentials:
    - {filename: license.txt, source: Vault, vault: {path: secret/data/team, key: license}}
---
apiVersion: iac.m.crossplane.io/v1beta1
kind: Workspace
metadata:
  name: from-vault
spec:
  providerConfigRef: {kind: ProviderConfig, name: vault}
  forProvider:
    source: Inline
    module: |
      resource "terraform_data" "check" {
        provisioner "local-exec" {
          command = "test -s license.txt -a $${#AWS_SECRET_ACCESS_KEY} -gt 0"
        }
      }
