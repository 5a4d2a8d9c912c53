# Every way to give a module its inputs, on Terraform. It needs no cloud account.
apiVersion: v1
kind: Secret
metadata:
  name: db-input
stringData:
  password: correct-horse-battery
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: db-settings
data:
  prod.tfvars: |
    size = 10
---
apiVersion: iac.m.crossplane.io/v1beta1
kind: Workspace
metadata:
  name: db
spec:
  writeConnectionSecretToRef:
    name: db
  forProvider:
    source: Inline
    engine: {name: Terraform, version: 1.15.5}
    vars:
      - {key: region, value: eu-west-1}
      - {key: password, secretKeyRef: {name: db-input, key: password}}
    varFiles:
      - {source: ConfigMapKey, configMapKeyRef: {name: db-settings, key: prod.tfvars}}
    varmap:
      zones: [a, b]
    env:
      - {name: TF_VAR_owner, value: payments}
    planArgs: [-parallelism=4]
    module: |
      resource "terraform_data" "db" {
        input = { region = var.region, size = var.size, zones = var.zones, owner = var.owner }
      }

      output "settings" {
        value = terraform_data.db.output
      }

      output "url" {
        value     = "postgres://app:${var.password}@db.${var.region}.example.com"
        sensitive = true
      }
    files:
      variables.tf: |
        variable "region" { type = string }
        variable "size" { type = number }
        variable "zones" { type = list(string) }
        variable "owner" { type = string }
        variable "password" {
          type      = string
          sensitive = true
        }
