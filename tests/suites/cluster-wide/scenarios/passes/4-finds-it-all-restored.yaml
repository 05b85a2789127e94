description: What earlier scenarios did to the cluster and the controller is undone
serial: true
steps:
  - absent: crd/gadgets.specimen.test
  - absent: validatingadmissionpolicies
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {size: 6}}
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: b}, spec: {behaviour: plain}}
  - expect: cm/b
    match: {data: {size: "1"}}
