# A module that is kept as plain files in a bucket. Flux keeps their whole keys.
apiVersion: source.toolkit.fluxcd.io/v1
kind: Bucket
metadata:
  name: modules
spec:
  provider: aws
  endpoint: s3.amazonaws.com
  region: eu-west-1
  bucketName: acme-modules
  prefix: dns/
  interval: 5m
---
apiVersion: iac.m.crossplane.io/v1beta1
kind: Workspace
metadata:
  name: dns
spec:
  forProvider:
    source: Flux
    module: Bucket::modules
    entrypoint: dns
