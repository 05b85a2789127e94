description: Changed schemas and webhooks are in force at the next step
steps:
  - patch: crd/widgets.specimen.test
    json: [{op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/size/maximum, value: 5}]
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {size: 6}}
    rejected: {code: 422}
  - delete: mutatingwebhookconfiguration/specimen
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: idle}}
  - expect: widget/a
    match: {spec: {size: {$absent: true}}}
  - controller: stop
