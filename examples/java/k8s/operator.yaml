apiVersion: v1
kind: Namespace
metadata: {name: notices}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: operator, namespace: notices}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: notice-operator}
rules:
  - {apiGroups: [example.towtank.test], resources: [notices], verbs: [get, list, watch]}
  - {apiGroups: [example.towtank.test], resources: [notices/status], verbs: [patch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: notice-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: notice-operator}
subjects: [{kind: ServiceAccount, name: operator, namespace: notices}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: notice-operator, namespace: notices}
spec:
  selector: {matchLabels: {app: notice-operator}}
  template:
    metadata: {labels: {app: notice-operator}}
    spec:
      serviceAccountName: operator
      containers: [{name: operator, image: notice-operator}]
