# The chart's values for tests on a real node. pods.go makes the claims, and adds their mounts.
mode: standalone
imagePullPolicy: Never
defaultConfig:
  create: false
jobs:
  enabled: true
limits:
  runs: 8
resources:
  requests: {cpu: 10m, memory: 64Mi}
extraArgs: [--source-poll=1s]
cliConfig: |
  provider_installation {
    filesystem_mirror { path = "/mirror" }
  }
extraVolumes:
  - {name: mirror, persistentVolumeClaim: {claimName: mirror}}
  - {name: terraform, persistentVolumeClaim: {claimName: terraform}}
  - {name: tests, persistentVolumeClaim: {claimName: tests}}
