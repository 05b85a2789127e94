description: A namespace goes with its contents, respects finalizers, and its name is free again
timeout: 60s
steps:
  - apply: {apiVersion: v1, kind: Namespace, metadata: {name: "${{ namespace }}"}}
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: x, finalizers: [example.test/hold]}, data: {}}
  - delete: namespace/${{ namespace }}
    wait: false
  - expect: cm/x
    match: {metadata: {deletionTimestamp: {$present: true}}}
  - expect: namespace/${{ namespace }}
    match: {status: {phase: Terminating}}
  - patch: cm/x
    merge: {metadata: {finalizers: null}}
  - absent: namespace/${{ namespace }}
  - apply: {apiVersion: v1, kind: Namespace, metadata: {name: "${{ namespace }}"}}
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: z}, data: {}}
  - expect: cm
    names: [z]
