# Take the id from: kubectl get workspace reviewed
apiVersion: iac.m.crossplane.io/v1beta1
kind: Approval
metadata:
  name: reviewed-v1
spec:
  planID: p3f9c0a17b2e4
