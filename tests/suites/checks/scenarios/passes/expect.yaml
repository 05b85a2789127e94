description: Named and collection checks
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: plain, size: 2}}
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: b, labels: {tier: web}}, spec: {size: 3}}
  - expect: cm/a
    match: {data: {size: "2"}, metadata: {deletionTimestamp: {$absent: true}, uid: {$present: true}, name: {$regex: ^a$}}}
  - expect: configmaps
    names: [a, b]
    count: 2
  - expect: wg
    all: {status: {phase: Ready}}
    any: {spec: {size: 3}}
  - expect: {kind: Widget, labels: {tier: web}}
    cel: objects.size() == 1
  - absent: widgets.specimen.test/c
  - expect: serviceaccounts
    count: 0
