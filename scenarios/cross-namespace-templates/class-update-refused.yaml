description: A class cannot change incompatibly, or lose a worker class that is in use
behaviour: cluster-templates
tags: [core]
namespaces: [catalog]
cases:
  infrastructure-kind:
    operation: {op: replace, path: /spec/infrastructure/templateRef/kind, value: OtherClusterTemplate}
    message: cannot be changed
  control-plane-group:
    operation: {op: replace, path: /spec/controlPlane/templateRef/apiVersion, value: other.example.test/v1}
    message: cannot be changed
  control-plane-machines:
    operation: {op: remove, path: /spec/controlPlane/machineInfrastructure}
    message: machineInfrastructure
  worker-machine-kind:
    operation: {op: replace, path: /spec/workers/machineDeployments/0/infrastructure/templateRef/kind, value: OtherTemplate}
    message: cannot be changed
  worker-class-in-use:
    operation: {op: remove, path: /spec/workers}
    message: general
  not-a-template:
    operation: {op: replace, path: /spec/workers/machineDeployments/0/bootstrap/templateRef/kind, value: DemoConfig}
    message: Template
steps:
  - apply: [../fixtures/catalog.yaml, ../fixtures/shop.yaml]
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
  - patch: {kind: clusterclass, name: standard, namespace: catalog}
    json: ["${{ case.operation }}"]
    rejected: {code: 422, message: "${{ case.message }}"}
