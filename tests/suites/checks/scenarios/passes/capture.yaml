description: Captured values keep their type and reach later steps
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: plain, size: 2}}
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: b}, spec: {size: 3}}
  - capture: widget/a
    path: spec.size
    as: size
  - capture: configmaps
    path: metadata.uid
    as: uids
    each: true
  - patch: widget/b
    merge: {spec: {size: "${{ vars.size }}"}}
  - expect: cm/b
    match: {data: {size: "2"}, metadata: {uid: "${{ vars.uids.b }}"}}
