# An AWS account that teams share, with state in S3, and one Workspace that uses it.
# Put in your own keys, and a bucket that exists.
apiVersion: v1
kind: Secret
metadata:
  name: aws
  namespace: crossplane-system
stringData:
  id: ACCESS_KEY_ID
  secret: SECRET_ACCESS_KEY
---
apiVersion: iac.m.crossplane.io/v1beta1
kind: ClusterProviderConfig
metadata:
  name: aws
spec:
  env:
    - {name: AWS_ACCESS_KEY_ID, secretKeyRef: {namespace: crossplane-system, name: aws, key: id}}
    - {name: AWS_SECRET_ACCESS_KEY, secretKeyRef: {namespace: crossplane-system, name: aws, key: secret}}
  configuration: |
    provider "aws" {
      region = "us-east-1"
    }
  backend:
    type: s3
    config: {bucket: acme-state, key: iac.tfstate, region: us-east-1, use_lockfile: true}
  minimumApprovalPolicy: NonDestructive
---
apiVersion: iac.m.crossplane.io/v1beta1
kind: Workspace
metadata:
  name: parameter
spec:
  providerConfigRef: {kind: ClusterProviderConfig, name: aws}
  forProvider:
    source: Inline
    providers:
      - {name: aws, source: hashicorp/aws, version: 6.46.0}
    module: |
      resource "aws_ssm_parameter" "greeting" {
        name  = "/${terraform.workspace}/greeting"
        type  = "String"
        value = "hello"
      }

      output "arn" {
        value = aws_ssm_parameter.greeting.arn
      }
