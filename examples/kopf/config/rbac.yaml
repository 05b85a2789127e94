apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: greeter}
rules:
  - {apiGroups: [example.towtank.test], resources: [greetings], verbs: [list, watch, patch]}
  - {apiGroups: [example.towtank.test], resources: [greetings/status], verbs: [patch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, create, patch]}
  # What kopf itself needs.
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: greeter}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: greeter}
subjects: [{kind: ServiceAccount, namespace: default, name: greeter}]
