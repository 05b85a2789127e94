description: The control plane switches to a new copy, and the old one is deleted
behaviour: cluster-templates
tags: [core]
namespaces: [catalog]
steps:
  - apply: [../fixtures/catalog.yaml, ../fixtures/shop.yaml]
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
  - capture: democontrolplanes
    path: metadata.uid
    as: uid
  - capture: democontrolplanes
    path: spec.machineTemplate.spec.infrastructureRef.name
    as: old
  - apply:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: DemoMachineTemplate
      metadata: {name: cp-vm-2, namespace: catalog}
      spec: {template: {spec: {size: huge}}}
  - patch: {kind: clusterclass, name: standard, namespace: catalog}
    json:
      - {op: replace, path: /spec/controlPlane/machineInfrastructure/templateRef/name, value: cp-vm-2}
  - absent: demomachinetemplate/${{ vars.old }}
  - capture: democontrolplanes
    path: spec.machineTemplate.spec.infrastructureRef.name
    as: new
  - expect: demomachinetemplate/${{ vars.new }}
    match: {spec: {template: {spec: {size: huge}}}}
  - expect: democontrolplanes
    all: {metadata: {uid: "${{ vars.uid }}"}}
