description: Fixed labels win over the topology's, those over the class's, and those over the template's
behaviour: cluster-templates
tags: [core]
namespaces: [catalog]
steps:
  - apply: fixtures/labelled.yaml
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
  - expect: machinedeployments
    all: {metadata: {annotations: {note: class}}}
  - snapshot: made
    of: [democlusters, democontrolplanes, machinedeployments, demomachinetemplates]
    view: fixtures/view.yaml
    generated: ["-[bcdfghjklmnpqrstvwxz2456789]{5}"]
