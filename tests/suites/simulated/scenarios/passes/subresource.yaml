steps:
  - apply: ../fixtures/pod.yaml
  - patch: pod/p
    subresource: ephemeralcontainers
    merge: {spec: {ephemeralContainers: [{name: debug, image: i}]}}
    answer: {spec: {ephemeralContainers: [{name: debug}]}}
