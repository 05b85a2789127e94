steps:
  - apply:
      - ../fixtures/pod.yaml
      - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b}, spec: {minAvailable: 1, selector: {matchLabels: {app: p}}}}
  - create: {apiVersion: policy/v1, kind: Eviction, metadata: {name: p}}
    rejected: {code: 429, message: disruption budget}
  - patch: pdb/b
    merge: {spec: {minAvailable: 0}}
  - create: {apiVersion: policy/v1, kind: Eviction, metadata: {name: p}}
    answer: {status: Success}
  - absent: pods
    timeout: 1ms
