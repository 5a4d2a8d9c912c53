# The network is made first and destroyed last, and a change to its output replans the app.
apiVersion: iac.m.crossplane.io/v1beta1
kind: Workspace
metadata:
  name: network
spec:
  forProvider:
    source: Inline
    module: |
      resource "terraform_data" "vpc" {}

      output "vpc_id" {
        value = terraform_data.vpc.id
      }
---
apiVersion: iac.m.crossplane.io/v1beta1
kind: Workspace
metadata:
  name: app
spec:
  forProvider:
    dependsOn:
      - name: network
    vars:
      - {key: vpc_id, outputRef: {name: network, key: vpc_id}}
    source: Inline
    module: |
      variable "vpc_id" {
        type = string
      }

      output "runs_in" {
        value = var.vpc_id
      }
