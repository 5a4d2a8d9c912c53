# Developers edit Workspaces, and leads approve their plans. Apply this in the team's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: iac-editors
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: provider-iac-edit}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: payments-developers}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: iac-approvers
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: provider-iac-approve}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: payments-leads}
