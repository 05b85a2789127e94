steps:
  - apply: {apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}
  - create: {apiVersion: authentication.k8s.io/v1, kind: TokenRequest, metadata: {name: robot}, spec: {}}
  - capture: $answer
    path: status.token
    as: token
  - create: {apiVersion: authentication.k8s.io/v1, kind: TokenReview, spec: {token: "${{ vars.token }}"}}
    answer: {status: {user: {username: "system:serviceaccount:${{ namespace }}:robot"}}}
  - create: {apiVersion: authorization.k8s.io/v1, kind: SubjectAccessReview, spec: {user: ann, resourceAttributes: {verb: get, resource: pods}}}
    answer: {status: {allowed: false}}
