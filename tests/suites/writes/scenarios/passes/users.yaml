description: A step acts as another user, with a role that is in force at once
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: x}, data: {}}
    as: {user: ann}
    rejected: {code: 403}
  - apply:
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: maps}, rules: [{apiGroups: [""], resources: [configmaps], verbs: ["*"]}]}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: maps}, roleRef: {kind: Role, name: maps}, subjects: [{kind: Group, name: team}]}
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: x}, data: {}}
    as: {user: ann, groups: [team]}
