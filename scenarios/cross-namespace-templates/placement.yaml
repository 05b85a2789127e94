description: Everything lands in the Cluster's namespace, and nothing new in the class's
behaviour: cluster-templates
tags: [core]
namespaces: [catalog]
steps:
  - apply: [../fixtures/catalog.yaml, ../fixtures/shop.yaml]
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
  - expect: demomachinetemplates
    count: 2
  - expect: {kind: demomachinetemplates, namespace: catalog}
    names: [cp-vm, worker-vm]
  - expect: {kind: democonfigtemplates, namespace: catalog}
    names: [worker-boot]
  - snapshot: made
    of: [clusters, democlusters, democontrolplanes, machinedeployments, demomachinetemplates, democonfigtemplates]
    view: fixtures/view.yaml
    generated: ["-[bcdfghjklmnpqrstvwxz2456789]{5}"]
