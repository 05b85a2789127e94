# This rule is not used by the project guestbook itself.
# It is provided to allow the cluster admin to help manage permissions for users.
#
# Grants read-only access to webapp.towtank.test resources.
# This role is intended for users who need visibility into these resources
# without permissions to modify them. It is ideal for monitoring purposes and limited-access viewing.

apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: guestbook
    app.kubernetes.io/managed-by: kustomize
  name: guestbook-viewer-role
rules:
- apiGroups:
  - webapp.towtank.test
  resources:
  - guestbooks
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - webapp.towtank.test
  resources:
  - guestbooks/status
  verbs:
  - get
