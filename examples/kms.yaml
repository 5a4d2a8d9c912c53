# A team's own config, with a token that AWS KMS decrypts for each run.
# Put in your own role, and the ciphertext that docs/secret-managers.md shows how to make.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: decrypter
---
apiVersion: iac.m.crossplane.io/v1beta1
kind: ProviderConfig
metadata:
  name: kms
spec:
  awsKMS:
    region: eu-west-1
    roleARN: arn:aws:iam::123456789012:role/decrypt
    serviceAccountRef: {name: decrypter}
  env:
    - {name: API_TOKEN, awsKMS: {ciphertext: CIPHERTEXT, context: {team: payments}}}
---
apiVersion: iac.m.crossplane.io/v1beta1
kind: Workspace
metadata:
  name: from-kms
spec:
  providerConfigRef: {kind: ProviderConfig, name: kms}
  forProvider:
    source: Inline
    module: |
      resource "terraform_data" "check" {
        provisioner "local-exec" {
          command = "test $${#API_TOKEN} -gt 0"
        }
      }
