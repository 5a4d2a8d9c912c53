# Laid over test/harness/pods.yaml. The tests that end a provider have a shard each.
shards: [deleted, killed]
extraArgs: [--lease-duration=20s]
