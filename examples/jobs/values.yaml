# The chart's values for Jobs on EKS with Pod Identity, with one more shard.
jobs:
  enabled: true
  networkPolicy:
    namespaces: [payments]
    extraEgress:
      - to:
          - ipBlock: {cidr: 169.254.170.23/32}
          - ipBlock: {cidr: "fd00:ec2::23/128"}
        ports:
          - {protocol: TCP, port: 80}
limits:
  jobs: 100
  runsPerTenant: 10
shards: [east]
