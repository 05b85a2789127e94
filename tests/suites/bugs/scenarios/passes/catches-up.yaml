description: One that reads the state again does not mind missed events
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: plain, size: 2}}
  - fault: {verb: watch, kind: widgets}
    respond: missed
  - patch: widget/a
    merge: {spec: {size: 3}}
  - expect: cm/a
    match: {data: {size: "3"}}
