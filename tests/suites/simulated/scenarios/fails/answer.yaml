steps:
  - create: {apiVersion: authorization.k8s.io/v1, kind: SubjectAccessReview, spec: {user: ann, resourceAttributes: {verb: get, resource: pods}}}
    answer: {status: {allowed: true}}
