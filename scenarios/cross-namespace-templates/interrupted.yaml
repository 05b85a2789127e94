description: A write whose outcome the operator never learns leaves no duplicate
behaviour: cluster-templates
tags: [extended]
namespaces: [catalog]
cases:
  lost-instance: {kind: democlusters, respond: lost}
  lost-deployment: {kind: machinedeployments, respond: lost}
  crash-after-copy: {kind: demomachinetemplates, respond: crash}
steps:
  - apply: ../fixtures/catalog.yaml
  - expect: {kind: clusterclass, name: standard, namespace: catalog}
    cel: object.status.observedGeneration == object.metadata.generation
  - fault: {verb: patch, kind: "${{ case.kind }}"}
    respond: ${{ case.respond }}
  - apply: ../fixtures/shop.yaml
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
  - expect: democlusters
    count: 1
  - expect: democontrolplanes
    count: 1
  - expect: machinedeployments
    count: 1
  - expect: demomachinetemplates
    count: 2
  - expect: democonfigtemplates
    count: 1
