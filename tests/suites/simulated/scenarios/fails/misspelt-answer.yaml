steps:
  - create: {apiVersion: authentication.k8s.io/v1, kind: TokenReview, spec: {token: a}}
    answer: {status: {authenticatd: {$absent: true}}}
