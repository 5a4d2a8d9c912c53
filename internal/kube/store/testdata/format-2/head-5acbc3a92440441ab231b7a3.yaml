apiVersion: v1
kind: Secret
metadata:
  annotations:
    iac.crossplane.io/content: "5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e c0c0c0c0c0c0c0c0c0c0c0c0c0c0c0c0"
    iac.crossplane.io/scope: "Namespaced"
    iac.crossplane.io/state: "team-a/db"
  labels:
    iac.crossplane.io/store: head
  name: iac-store-head-5acbc3a92440441ab231b7a3
stringData:
  data: |-
    {
      "format": 2,
      "key": {
        "scope": "Namespaced",
        "tenant": "team-a",
        "name": "db"
      },
      "salt": "U2FsdA==",
      "owner": {
        "namespace": "team-a",
        "name": "db",
        "uid": "uid"
      },
      "epoch": 1,
      "state": {
        "summary": {
          "lineage": "lineage",
          "serial": 3,
          "resources": 1
        },
        "exists": true,
        "current": 1,
        "lastVersion": 1
      },
      "versions": [
        {
          "number": 1,
          "summary": {
            "lineage": "lineage",
            "serial": 3,
            "resources": 1
          },
          "content": {
            "digest": "3d974bb03e669a8b2de29148ffc2683855b3314ac9300b4ef211973d845219cc",
            "size": 56,
            "id": "5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e",
            "chunks": 1
          },
          "time": "2026-12-30T08:00:00Z"
        }
      ],
      "outputs": {
        "digest": "8ddf0c1e8664b52ccbc14492ca5614a383bcc3383389344435050d2e9e348b22",
        "size": 54,
        "data": "H4sIAAAAAAAC/6tWykksSk9VsqpWKkvMKQUy8kpzcnSUSvLzfSASJUWlqbW1AEunVgkoAAAA"
      },
      "outputsTraced": true,
      "code": {
        "address": "address",
        "identity": "identity",
        "folder": "/tmp/provider-iac/runs/5acbc3a92440441ab231b7a3",
        "wholeSource": "digest",
        "source": {
          "digest": "405ead182dcf7b2348f327fad6a02ed64c88601b112a700e1a4f00d886e6b019",
          "size": 48,
          "shared": true,
          "id": "c0c0c0c0c0c0c0c0c0c0c0c0c0c0c0c0",
          "chunks": 1
        }
      },
      "startedActions": [
        {
          "uid": "action",
          "digest": "digest",
          "owner": "uid"
        }
      ],
      "generation": 1798617600000000
    }
type: iac.crossplane.io/store
