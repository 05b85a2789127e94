description: An object that something points at is not made again; the Cluster says so
behaviour: cluster-templates
tags: [core]
namespaces: [catalog]
cases:
  copy: {kind: democonfigtemplates}
  infrastructure: {kind: democlusters}
  control-plane: {kind: democontrolplanes}
steps:
  - apply: [../fixtures/catalog.yaml, ../fixtures/shop.yaml]
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
  - capture: ${{ case.kind }}
    path: metadata.name
    as: name
  - delete: ${{ case.kind }}/${{ vars.name }}
  - name: templates need not be watched, so touch the Cluster
    patch: cluster/shop
    merge: {metadata: {annotations: {example.test/touched: "true"}}}
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "False", reason: ReconcileFailed}]}}
  - absent: ${{ case.kind }}
