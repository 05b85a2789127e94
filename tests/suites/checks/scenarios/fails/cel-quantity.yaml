description: A quantity that is written as a number comes back as a string
timeout: 2s
steps:
  - apply: {apiVersion: v1, kind: ResourceQuota, metadata: {name: a}, spec: {hard: {pods: 2}}}
  - expect: resourcequota/a
    cel: object.spec.hard.pods != 2
