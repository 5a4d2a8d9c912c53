apiVersion: v1
kind: Secret
metadata:
  annotations:
    iac.crossplane.io/state: team-a/db
  labels:
    iac.crossplane.io/store: head
  name: iac-store-head-5acbc3a92440441ab231b7a3
stringData:
  data: |-
    {
      "format": 1,
      "key": {
        "scope": "Namespaced",
        "tenant": "team-a",
        "name": "db"
      },
      "salt": "U2FsdA==",
      "owner": {
        "namespace": "team-a",
        "name": "db",
        "uid": "6f1c0a52-7d3e-4b19-9c44-0e5a8b2d7f31"
      },
      "lease": {
        "id": "Lease.ID",
        "host": "Lease.Host",
        "kind": "Apply",
        "destroy": true,
        "run": 5,
        "trigger": "Lease.Trigger",
        "started": "2026-06-01T12:06:00.0000005Z",
        "renewed": "2026-06-01T12:07:00.0000005Z",
        "applying": true
      },
      "runs": 8,
      "epoch": 9,
      "state": {
        "location": {
          "backend": "s3",
          "address": "0123456789abcdef0123456789abcdef",
          "description": "State.Location.Description"
        },
        "summary": {
          "lineage": "State.Summary.Lineage",
          "serial": 10,
          "resources": 11
        },
        "engine": "State.Engine",
        "keeper": "State.Keeper",
        "exists": true,
        "adopted": true,
        "current": 15,
        "unpushed": 13,
        "lastVersion": 14
      },
      "versions": [
        {
          "number": 15,
          "summary": {
            "lineage": "Versions.Summary.Lineage",
            "serial": 16,
            "resources": 17
          },
          "content": {
            "digest": "1f756fb21e2cc618566a540027a7a6e33e0eae6e753e7d20cb804f91d1a4577e",
            "size": 4125,
            "id": "5ad6914038dbd6b8b9cecbe524e5f397",
            "chunks": 1
          },
          "time": "2026-06-01T12:18:00.0000005Z",
          "lease": "Versions.Lease",
          "recovery": true,
          "keeper": "Versions.Keeper"
        }
      ],
      "outputs": {
        "digest": "d21d9c49b48fcdf27615406ddf632b99601d14768dfc48fadd503138c1cc9da1",
        "size": 98,
        "data": "H4sIAAAJbogA/wBJALb/eyJlbmRwb2ludCI6eyJ2YWx1ZSI6eyJmcm9tIjoiVmFsdWUifSwic2Vuc2l0aXZlIjp0cnVlLCJyZXZlYWxpbmciOnRydWV9fQMAQ3Tnm0kAAAA="
      },
      "files": {
        "digest": "abc7e9892806b047b4d4786b3685285543f76ca314c4c76246d5f6544c7856c9",
        "size": 30,
        "data": "H4sIAAAJbogA/wAFAPr/RmlsZXMDAF1v9McFAAAA"
      },
      "seen": {
        "inputs": {
          "desired": "Seen.Inputs.Desired",
          "access": "Seen.Inputs.Access"
        },
        "destroy": true,
        "request": "Seen.Request",
        "replace": "Seen.Replace"
      },
      "code": {
        "address": "Code.Address",
        "origin": "Code.Origin",
        "revision": "Code.Revision",
        "subdir": "Code.Subdir",
        "identity": "Code.Identity",
        "trusted": true,
        "loads": {
          "root": {"kind": "Git", "location": "Loads.Root"},
          "modules": [{"key": "Loads.Modules.Key", "address": {"kind": "Registry", "location": "Loads.Modules.Address"}}],
          "providers": ["Loads.Providers"],
          "strays": ["Loads.Strays"],
          "tenantCode": ["Loads.TenantCode"]
        },
        "source": {
          "digest": "f43612f4ffaf81dacea90fded52f66356777ab6c7c31cf3ec15ae5463a9457b2",
          "size": 4125,
          "shared": true,
          "id": "d8365f467d0b009fd20f817d10157404",
          "chunks": 1
        },
        "modules": {
          "digest": "31987016d680657dcaaff1a5b655757f864ede2ed70bc16e61b569efb6d3fd3b",
          "size": 37,
          "data": "H4sIAAAJbogA/wAMAPP/Q29kZS5Nb2R1bGVzAwAhdGahDAAAAA=="
        },
        "lock": {
          "digest": "9d95da973d1306ea44ba50fed518ecf315328d99f073481afc07ee0ac2f88a18",
          "size": 34,
          "data": "H4sIAAAJbogA/wAJAPb/Q29kZS5Mb2NrAwAtFRVXCQAAAA=="
        }
      },
      "replan": "Retry",
      "plan": {
        "id": "Plan.ID",
        "saved": {
          "file": {
            "digest": "8167341493f53c1bbe7eee38d965940c60d2168c2808d89c66783ee6a11bfb7e",
            "size": 40,
            "data": "H4sIAAAJbogA/wAPAPD/UGxhbi5TYXZlZC5GaWxlAwAvKHlzDwAAAA=="
          },
          "files": {
            "digest": "7d80cb69a6d2f6c9befebbd04ece3de557e8b0da78240ae5387728ff2a77de91",
            "size": 41,
            "data": "H4sIAAAJbogA/wAQAO//UGxhbi5TYXZlZC5GaWxlcwMAeoussBAAAAA="
          },
          "partial": true,
          "journal": {
            "digest": "eb41d42b4ecf2f64f14aa78cafebb25960d82e3f6f0134244df854ee6cc0eb65",
            "size": 43,
            "data": "H4sIAAAJbogA/wASAO3/UGxhbi5TYXZlZC5Kb3VybmFsAwCNPbhzEgAAAA=="
          },
          "sensitive": {
            "digest": "abc7e9892806b047b4d4786b3685285543f76ca314c4c76246d5f6544c7856c9",
            "size": 30,
            "data": "H4sIAAAJbogA/wAFAPr/RmlsZXMDAF1v9McFAAAA"
          },
          "engineVersion": "Plan.Saved.EngineVersion",
          "state": {
            "lineage": "Plan.Saved.State.Lineage",
            "serial": 19,
            "resources": 20
          },
          "counts": {
            "add": 21,
            "change": 22,
            "destroy": 23,
            "other": 24
          },
          "changes": "Plan.Saved.Changes",
          "shape": "Plan.Saved.Shape",
          "destructive": true,
          "addresses": "Plan.Saved.Addresses",
          "drifted": "Plan.Saved.Drifted"
        },
        "made": "2026-06-01T12:25:00.0000005Z",
        "refreshed": "2026-06-01T12:40:00Z",
        "basis": "Plan.Basis",
        "run": 26,
        "trigger": "Plan.Trigger",
        "drift": true,
        "restless": true,
        "failures": 27,
        "lost": "Plan.Lost"
      },
      "failure": {
        "message": "Failure.Message",
        "class": "Blocked",
        "count": 28,
        "time": "2026-06-01T12:29:00.0000005Z",
        "newCode": true,
        "grants": "Failure.Grants"
      },
      "snapshot": {
        "inputs": {
          "digest": "e2a78995a229e00119d671b83384d12cf6e29ce7fc0bb49682d2bad6ae94abe9",
          "size": 874,
          "data": "H4sIAAAJbogA/5RW33PiNhD+Vzr7rHradPpQz9xDkgJJjkuI4SDJTeZGthessy25kgzHZfjfO7IlbMAJ8LjffvtD+tZavwGnOYIPcQgElChlhOC/Qcp4DD4MmAYCmYioZoKDD+OK4Q0dQkDivMEDnJs0ZRgz2aDj2iZAZZSwJTaeSwsQiBKMUlXmje/aIabGYqd8UNsE/itRrpuQx8okUCqU9ly24a8OIVBQpVZCxk3YyCEEtEixVWhSmQSUSj5jq9B4fGPsDYGCcY4x+FqWSAC5lutCMK7Bh15jEJizDJW52Zwy7mlzZ/0K2pioBePVtdumHwrkEzEvgcASparP3qtY3tQCGwIrIVNV0KgdqpHmv1OvkjNKhDKnMb2ZVqVYshilAv/bVveRA717AzQz0PLU17TTTOPc9vNKYEklo6E5lakgJFswQ5462HuoIcPMStxppCFNK5/rZ2msLn9FMw1jJFE7BX4o4U78SiCmmprYvL+msz4LB9NfwzRI4kHvUzUJOtnJPDJAO8dudpMR+bLddY8v9xs10NHeyFaAoDe4fbhvxa9QaWgRJv3v08vg+3ZsG2ZOY/ytLPbqmC4ZZ9oMRVksJI3RNRDSKEUeXws+Zwvwv8EtZ9q72kFfzaRklJvwgkqaZZgxlYP/JwEuhiJKXbZMROmE5ShKM+2jjHJv2IIMPcC5RJW4CE3lArWRvaZPrP1qPvEiqybZugJrvz9VVYaTRmuP2T1f3aQzhuzr4GcSsr9nz093xfPsTr08fSmDQf+P58dPrWHbK3N04jYEaFFk6wM5Lj6W49IEnaFHze8WpPYdV6TmnfS171O7NXmHdYYoj09Xq/AmLT9+AfbrnKJKjEpLcajLXx/r8m8ddoYyLqJbG+c9ro5jnqTPIblboXd5Z2gUDKa/4pu7JY6PfTyH1U5RKrLP3favpn7pvM/GIu7EFrSPuUqobNZ6JDFGrhnNdlaWDbluvC7c7p3Hi3/Klzzjw/R+/TILspAHxfPsZzOBrWfebWfzb7BdXLfrqx/hRZBBx+qx1Ts2UMtzigz1/ZTS/ePZ8OsdeLs8JuuiVcPujgo82C9vMJciPyDb9bPZ8s2P0AGrAgmIFR9l5YJx5Zp3F3VbSaLXDs8ZZ3mZXxaGQLMm4Zc9x2bz/wB09eM09goAAA=="
        },
        "code": {
          "address": "Snapshot.Code.Address",
          "origin": "Snapshot.Code.Origin",
          "revision": "Snapshot.Code.Revision",
          "subdir": "Snapshot.Code.Subdir",
          "identity": "Snapshot.Code.Identity",
          "source": {
            "digest": "f43612f4ffaf81dacea90fded52f66356777ab6c7c31cf3ec15ae5463a9457b2",
            "size": 4125,
            "shared": true,
            "id": "d8365f467d0b009fd20f817d10157404",
            "chunks": 1
          },
          "modules": {
            "digest": "63368b69a506e7f1d512a604db7a2e7083b10c30985d687ef5eb23a4d67b0fe5",
            "size": 46,
            "data": "H4sIAAAJbogA/wAVAOr/U25hcHNob3QuQ29kZS5Nb2R1bGVzAwA35cfNFQAAAA=="
          },
          "lock": {
            "digest": "ae06e287693d83194db04786c15fbe9fe5cc090453ca11548c46becb914e3471",
            "size": 43,
            "data": "H4sIAAAJbogA/wASAO3/U25hcHNob3QuQ29kZS5Mb2NrAwAwKEyMEgAAAA=="
          }
        }
      },
      "settled": {
        "inputs": "Settled.Inputs",
        "code": "Settled.Code",
        "origin": "Settled.Origin",
        "revision": "Settled.Revision"
      },
      "journal": {
        "digest": "c9847189b48bd36d95c301eeafd7863ee51fec1539502ae6582b9d95d6c1a9c1",
        "size": 126,
        "data": "H4sIAAAJbogA/wBlAJr/W3siYWRkcmVzcyI6IkFkZHJlc3MiLCJhY3Rpb24iOiJjcmVhdGUiLCJzdGFnZSI6ImZpbmlzaGVkIiwiY3JlYXRlZCI6dHJ1ZSwiaWRLZXkiOiJJREtleSIsImlkIjoiSUQifV0DAHzrsZJlAAAA"
      },
      "doubts": "Doubts",
      "dead": [
        {
          "host": "Dead.Host",
          "from": "2026-06-01T12:30:00.0000005Z",
          "until": "2026-06-01T12:31:00.0000005Z"
        }
      ],
      "repeats": {
        "shape": "Repeats.Shape",
        "count": 32
      },
      "protected": true,
      "spent": [
        {
          "id": "Spent.ID",
          "counts": {
            "add": 33,
            "change": 34,
            "destroy": 35,
            "other": 36
          },
          "run": 37
        }
      ],
      "actions": [
        {
          "uid": "Actions.UID",
          "failed": true,
          "message": "Actions.Message"
        }
      ],
      "commits": [
        "NFM2MRH2EH",
        "Commits"
      ]
    }
type: iac.crossplane.io/store
