---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: manager-role
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - create
  - get
  - list
  - update
  - watch
- apiGroups:
  - webapp.towtank.test
  resources:
  - guestbooks
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - webapp.towtank.test
  resources:
  - guestbooks/finalizers
  verbs:
  - update
- apiGroups:
  - webapp.towtank.test
  resources:
  - guestbooks/status
  verbs:
  - get
  - patch
  - update
