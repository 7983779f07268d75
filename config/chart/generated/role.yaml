---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: leat-operator
rules:
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - list
- apiGroups:
  - ""
  resources:
  - persistentvolumeclaims
  verbs:
  - create
  - get
  - list
  - patch
  - watch
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
  - watch
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - create
  - delete
  - get
  - list
  - watch
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - leat.dev
  resources:
  - pipelines
  - sources
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - leat.dev
  resources:
  - pipelines/status
  - sources/status
  verbs:
  - update
