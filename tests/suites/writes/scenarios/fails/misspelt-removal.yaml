description: Removing a field that cannot exist changes nothing
timeout: 2s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: plain, size: 2}}
  - patch: widget/a
    merge: {spec: {szie: null}}
