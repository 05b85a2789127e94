# No right to Secrets, which `makes-secret` needs; `deletecollection` is never used.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: specimen}
rules:
  - {apiGroups: [specimen.test], resources: [widgets], verbs: [get, list, watch, patch]}
  - {apiGroups: [specimen.test], resources: [widgets/status], verbs: [patch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, create, patch, delete, deletecollection]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: specimen}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: specimen}
subjects: [{kind: ServiceAccount, namespace: default, name: specimen}]
