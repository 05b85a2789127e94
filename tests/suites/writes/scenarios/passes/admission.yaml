description: Mutation, refusal and warning
steps:
  - create: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: plain}}
  - expect: widget/a
    match: {spec: {size: 1}}
  - patch: widget/a
    merge: {spec: {size: 101}}
    rejected: {code: 403, message: too large}
  - patch: widget/a
    json: [{op: replace, path: /spec/size, value: 13}]
    warns: unlucky
