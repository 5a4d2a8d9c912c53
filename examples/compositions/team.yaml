# A team's namespace. Its members have no rights outside it, and none on Workspaces.
apiVersion: v1
kind: Namespace
metadata:
  name: team-a
  labels:
    platform.example.com/enabled: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: platform-user
  namespace: team-a
rules:
  - apiGroups: [platform.example.com]
    resources: [buckets, appbuckets, networks]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [iac.m.crossplane.io]
    resources: [runs]
    verbs: [get, list, watch]
  # To have a second person review each plan, give approvals to a smaller group, and
  # set minimumApprovalPolicy: Manual in the configs, or a claim can ask for Auto.
  - apiGroups: [iac.m.crossplane.io]
    resources: [approvals, workspaceactions]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: platform-user
  namespace: team-a
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: platform-user}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: team-a}
