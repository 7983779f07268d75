apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: leat-leader-election
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create, get, update]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
