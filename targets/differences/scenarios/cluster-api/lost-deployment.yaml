description: A MachineDeployment whose creation is not acknowledged keeps its templates
behaviour: cluster-templates
namespaces: [catalog]
steps:
  - fault: {verb: patch, kind: machinedeployments}
    respond: lost
  - apply: [../../../../scenarios/fixtures/catalog.yaml, ../../../../scenarios/fixtures/shop.yaml]
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True"}]}}
