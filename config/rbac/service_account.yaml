apiVersion: v1
kind: ServiceAccount
metadata:
  name: leat-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: leat-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: leat-operator}
subjects:
- {kind: ServiceAccount, name: leat-operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: leat-leader-election
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leat-leader-election}
subjects:
- {kind: ServiceAccount, name: leat-operator}
