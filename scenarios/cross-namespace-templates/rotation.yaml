description: Pointing the class at a new template replaces that copy, and only that one
behaviour: cluster-templates
tags: [core]
namespaces: [catalog]
steps:
  - apply: [../fixtures/catalog.yaml, ../fixtures/shop.yaml]
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
  - capture: machinedeployments
    path: metadata.uid
    as: deployment
  - snapshot: before
    of: [machinedeployments, demomachinetemplates, democonfigtemplates]
    view: fixtures/view.yaml
    generated: ["-[bcdfghjklmnpqrstvwxz2456789]{5}"]
  - apply:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: DemoMachineTemplate
      metadata: {name: worker-vm-2, namespace: catalog}
      spec: {template: {spec: {size: huge}}}
  - patch: {kind: clusterclass, name: standard, namespace: catalog}
    json:
      - {op: replace, path: /spec/workers/machineDeployments/0/infrastructure/templateRef/name, value: worker-vm-2}
  - expect: {kind: demomachinetemplates, labels: {topology.cluster.x-k8s.io/deployment-name: pool1}}
    count: 1
    all: {spec: {template: {spec: {size: huge}}}}
  - expect: machinedeployments
    all: {metadata: {uid: "${{ vars.deployment }}"}}
  - snapshot: after
    of: [machinedeployments, demomachinetemplates, democonfigtemplates]
    view: fixtures/view.yaml
    generated: ["-[bcdfghjklmnpqrstvwxz2456789]{5}"]
