# Values for a cluster with no way out. The claim holds what `tofu providers mirror` wrote.
registry: registry.example.com/platform
imagePullSecrets: [registry-login]
cliConfig: |
  provider_installation {
    filesystem_mirror { path = "/mirror" }
  }
extraVolumes:
  - name: mirror
    persistentVolumeClaim: {claimName: provider-mirror, readOnly: true}
extraVolumeMounts:
  - {name: mirror, mountPath: /mirror, readOnly: true}
