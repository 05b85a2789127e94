cases:
  unset: {colour: {$absent: true}}
  red: {colour: red}
steps:
  - create: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {size: "1", colour: "${{ case.colour }}"}}
  - expect: configmap/a
    cel: "has(case.colour) ? object.data.colour == case.colour : !has(object.data.colour)"
