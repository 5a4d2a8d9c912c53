apiVersion: v1
kind: Secret
metadata:
  annotations:
    iac.crossplane.io/state: team-a/db
  labels:
    iac.crossplane.io/store: head
  name: iac-store-head-c75d12807f2b7d689ec5eae4
stringData:
  data: |-
    {
      "format": 1,
      "key": {
        "scope": "Cluster",
        "tenant": "team-a",
        "name": "db"
      },
      "salt": "U2FsdA==",
      "owner": {
        "name": "db",
        "uid": "0b9d6c1e-52a4-4f7b-8e30-7c2f9a41d865"
      },
      "lease": {
        "id": "Lease.ID",
        "host": "iac-abcdefgh23456777",
        "kind": "Apply",
        "run": 2,
        "started": "2026-12-01T12:00:00Z",
        "renewed": "2026-12-01T12:01:00Z",
        "applying": true,
        "job": "iac-abcdefgh23456777",
        "shard": "east",
        "timeout": 5400000000000
      },
      "runs": 2,
      "epoch": 1,
      "code": {
        "address": "Code.Address",
        "revision": "v1.2.0@sha1:4567",
        "artifact": "sha256:0123",
        "identity": "Code.Identity",
        "reach": [
          "envs/prod",
          "modules/db"
        ]
      },
      "snapshot": {
        "inputs": {
          "digest": "ff21ffdb09892dd88672ec3b426fd67233aee3312253ffce36431adaaea36876",
          "size": 704,
          "data": "H4sIAAAAAAACA4WUXU9bMQyG/8qU63IOZYNJvRoqCO2CgQbaDepFmrqnofla4nQtVf/77ORQSpk0IaHEju3Xj326FU5aECMxm4qBSD5HRbetWGo3I+uNRjIbryRq78iwQAxp1LadxgbW0gYDjfK2tX6WDaSmKwER5vSW/qcWZZfa1bA5a07FbiBkRD2XCrmGnz4Dn7jKTwg+afRx8wlB2hP5mpGzSdexxGGzphuCkw7HfkamJ5ECqEY7ZTLdJwORo+lVksjazonyDqM3BmIrG5Sx6V4oz0x3kLh6Wsiz84vR6fDsc5G+0qn2WlV/I/9w9OX84ivrB9dpVwj13O4CuEc/z+z84+MyBakO/cSVPCRhrrsDsGOTE0K8j36lZxDH1T/YR8FcZsMoqXoEisCYYSCe/ZSTJIgrreBSKZ8dlvfB+A3EwoeGIrFoMHIKJvGJodI7WWbgnMcy0OKiC5csOrWVBfXhaNF7k0ZD0XvvszEPoCIgRT/t+4zQ6YRxI3YThljRl/wRfmciXc4qZB7k6anlakZbXe0WLI2eXTda7MjlaL4PYGg/fOQHgURwlUyae/flfK6dxs1rDU2crnLUrntQC6DlodP3zvm9+XoNKtc93r4r8AjR1masRLW4XgdqIFU+ZFwCK3vxNPeB8AGiLKLE9VpzW7sJ/ZEm9IZdR2FF8b/DBiJE7SO1MDYypR89yBqw8iZbeIdY8joU8nUH+NQHUa3E3PZv+WuuS3crw8E6JkAkFO8fK8FSPH+NvGpbsZ/e0/GuPfolFH5B4oJCsdx3hcDbzlM+2kLcXGke3qGLERKKRAjA4a/SJHWvbdkOPvQdKUlD5MSvKG65/Acelq33VUtrHbZMnTDlaW+s9whydufMpn5HR3o+5OhrT/77Qdg3TeFIA9cIH3LSbwTNW04N9EqI2+4vqvUeD4QFAAA="
        },
        "code": {
          "address": "Code.Address",
          "revision": "v1.2.0@sha1:4567",
          "artifact": "sha256:0123",
          "identity": "Code.Identity",
          "reach": [
            "envs/prod",
            "modules/db"
          ]
        }
      }
    }
type: iac.crossplane.io/store
