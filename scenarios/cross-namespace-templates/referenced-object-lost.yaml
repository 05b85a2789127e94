description: An object that something points at is not made again; the Cluster says so
behaviour: cluster-templates
tags: [core]
namespaces: [catalog]
cases:
  machine-copy: {kind: demomachinetemplates, labels: &worker {topology.cluster.x-k8s.io/deployment-name: pool1}}
  bootstrap-copy: {kind: democonfigtemplates, labels: *worker}
  infrastructure: {kind: democlusters, labels: &cluster {cluster.x-k8s.io/cluster-name: shop}}
  control-plane: {kind: democontrolplanes, labels: *cluster}
steps:
  - apply: [../fixtures/catalog.yaml, ../fixtures/shop.yaml]
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
  - capture: &object {kind: "${{ case.kind }}", labels: "${{ case.labels }}"}
    path: metadata.name
    as: name
  - delete: ${{ case.kind }}/${{ vars.name }}
  - name: templates need not be watched, so touch the Cluster
    patch: cluster/shop
    merge: {metadata: {annotations: {example.test/touched: "true"}}}
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "False", reason: ReconcileFailed}]}}
  - absent: *object
