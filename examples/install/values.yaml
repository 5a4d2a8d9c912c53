# Values for the chart: helm install ... --values examples/install/values.yaml
shutdownGraceSeconds: 1800
defaultConfig:
  spec:
    minimumApprovalPolicy: NonDestructive
serviceAccount:
  annotations:
    eks.amazonaws.com/role-arn: arn:aws:iam::123456789012:role/provider-iac
extraArgs: [--poll=30m]
resources:
  requests: {cpu: "2", memory: 4Gi}
