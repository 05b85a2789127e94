description: Work that was missed while stopped is done after a start
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: plain, size: 2}}
  - controller: stop
  - patch: widget/a
    merge: {spec: {size: 4}}
  - expect: cm/a
    match: {data: {size: "2"}}
  - controller: start
  - expect: cm/a
    match: {data: {size: "4"}}
