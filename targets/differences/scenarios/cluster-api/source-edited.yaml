description: An edit to a source template reaches its copy
behaviour: cluster-templates
namespaces: [catalog]
steps:
  - apply: [../../../../scenarios/fixtures/catalog.yaml, ../../../../scenarios/fixtures/shop.yaml]
  - expect: machinedeployments
    count: 1
  - patch: {kind: demomachinetemplate, name: worker-vm, namespace: catalog}
    merge: {spec: {template: {spec: {size: huge}}}}
  - expect: demomachinetemplates
    any: {spec: {template: {spec: {size: huge}}}}
