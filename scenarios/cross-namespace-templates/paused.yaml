description: Nothing is written for a paused Cluster
behaviour: cluster-templates
tags: [core]
namespaces: [catalog]
cases:
  field: {pause: {spec: {paused: true}}, resume: {spec: {paused: false}}}
  annotation:
    pause: {metadata: {annotations: {cluster.x-k8s.io/paused: "true"}}}
    resume: {metadata: {annotations: {cluster.x-k8s.io/paused: null}}}
steps:
  - apply: [../fixtures/catalog.yaml, ../fixtures/shop.yaml]
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
  - patch: cluster/shop
    merge: ${{ case.pause }}
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "False", reason: Paused}]}}
  - patch: cluster/shop
    merge: {spec: {topology: {controlPlane: {replicas: 3}}}}
  - expect: democontrolplanes
    all: {spec: {replicas: 1}}
  - patch: cluster/shop
    merge: ${{ case.resume }}
  - expect: democontrolplanes
    all: {spec: {replicas: 3}}
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
