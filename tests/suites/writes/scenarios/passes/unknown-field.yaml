description: A step can ask for that refusal in its own words
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: plain, size: 2}}
  - patch: widget/a
    merge: {spec: {szie: -1}}
    rejected: {message: unknown field}
