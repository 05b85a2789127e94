description: A Cluster cannot move to a missing or incompatible class, or lose what it stands on
behaviour: cluster-templates
tags: [core]
namespaces: [catalog]
cases:
  incompatible-class:
    spec: {topology: {classRef: {namespace: null}, workers: null}}
    message: cannot be changed
  missing-class:
    spec: {topology: {classRef: {name: other}}}
    message: not found
  unknown-worker-class:
    spec: {topology: {workers: {machineDeployments: [{class: gpu, name: pool1}]}}}
    message: gpu
  no-topology: {spec: {topology: null}, message: spec.topology}
  no-infrastructure: {spec: {infrastructureRef: null}, message: spec.infrastructureRef}
  no-control-plane: {spec: {controlPlaneRef: null}, message: spec.controlPlaneRef}
steps:
  - apply: [../fixtures/catalog.yaml, fixtures/local-class.yaml, ../fixtures/shop.yaml]
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
  - patch: cluster/shop
    merge: {spec: "${{ case.spec }}"}
    rejected: {code: 422, message: "${{ case.message }}"}
