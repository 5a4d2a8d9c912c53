# A Workspace to try kubectl iac on. It makes nothing outside its state.
apiVersion: iac.m.crossplane.io/v1beta1
kind: Workspace
metadata:
  name: db
spec:
  writeConnectionSecretToRef: {name: db}
  forProvider:
    approvalPolicy: Manual
    source: Inline
    module: |
      variable "size" { default = 20 }

      resource "terraform_data" "db" {
        input = { size = var.size }
      }

      output "endpoint" { value = "db.example.com" }
      output "size" { value = var.size }
      output "password" {
        value     = "not-a-real-password"
        sensitive = true
      }
