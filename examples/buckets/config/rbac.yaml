apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: buckets}
rules:
  - {apiGroups: [example.towtank.test], resources: [buckets], verbs: [get, list, watch, update]}
  - {apiGroups: [example.towtank.test], resources: [buckets/status], verbs: [update]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: buckets}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: buckets}
subjects: [{kind: ServiceAccount, namespace: default, name: buckets}]
