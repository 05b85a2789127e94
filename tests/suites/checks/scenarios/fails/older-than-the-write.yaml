description: No check sees a state from before the last write
timeout: 2s
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: x}, data: {v: old}}
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: x}, data: {v: new}}
  - expect: cm/x
    match: {data: {v: old}}
    settle: false
