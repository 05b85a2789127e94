description: The controller leaves another manager's items alone when it updates what it made
behaviour: list-types
tags: [core]
namespaces: [catalog]
steps:
  - apply: [../fixtures/catalog.yaml, ../fixtures/shop.yaml]
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
  - capture: machinedeployments
    path: metadata.name
    as: name
  - apply:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: MachineDeployment
      metadata: {name: "${{ vars.name }}", labels: {team: network}}
      spec: {template: {spec: {readinessGates: [{conditionType: NetworkReady}]}}}
    manager: network
  - patch: cluster/shop
    json:
      - {op: replace, path: /spec/topology/workers/machineDeployments/0/replicas, value: 2}
  - expect: machinedeployment/${{ vars.name }}
    match:
      metadata: {labels: {team: network}}
      spec: {replicas: 2, template: {spec: {readinessGates: [{conditionType: NetworkReady}]}}}
