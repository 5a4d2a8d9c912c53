# An app that declares its own bucket. Put in a repository that holds chart/.
# It needs the Bucket API of examples/compositions, and that folder's namespace team-a.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: gallery
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/team-a/gallery.git
    targetRevision: main
    path: chart
    helm:
      valuesObject:
        bucket: {versioning: true}
  destination: {server: "https://kubernetes.default.svc", namespace: team-a}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    # A failed run fails the sync. The provider tries again by itself, and so should Argo CD.
    retry:
      limit: 10
      backoff: {duration: 30s, factor: 2, maxDuration: 10m}
---
# Approvals are synced apart: while gallery's sync waits for its bucket, it takes no new commit.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: gallery-approvals
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/team-a/gallery.git
    targetRevision: main
    path: approvals
  destination: {server: "https://kubernetes.default.svc", namespace: team-a}
  syncPolicy:
    automated: {prune: true, allowEmpty: true}
