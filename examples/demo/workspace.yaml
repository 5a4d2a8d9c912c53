# Keeps a file on the provider's machine, so it needs no cloud account. Make the folder first.
apiVersion: iac.m.crossplane.io/v1beta1
kind: ClusterProviderConfig
metadata:
  name: hello
spec:
  runner:
    hostPaths:
      - {path: /tmp/hello, writable: true}
---
apiVersion: iac.m.crossplane.io/v1beta1
kind: Workspace
metadata:
  name: hello
  namespace: default
  annotations:
    crossplane.io/poll-interval: 5s
spec:
  providerConfigRef: {kind: ClusterProviderConfig, name: hello}
  writeConnectionSecretToRef:
    name: hello
  forProvider:
    source: Inline
    vars:
      - key: path
        value: /tmp/hello/hello.txt
    module: |
      variable "path" {
        type = string
      }

      resource "random_pet" "name" {}

      resource "local_file" "greeting" {
        filename = var.path
        content  = "Hello, ${random_pet.name.id}!\n"
      }

      output "name" {
        value = random_pet.name.id
      }

      output "path" {
        value = local_file.greeting.filename
      }

      output "checksum" {
        value     = local_file.greeting.content_sha256
        sensitive = true
      }
