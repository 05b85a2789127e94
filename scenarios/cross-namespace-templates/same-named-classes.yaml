description: A class is found by namespace and name, and a missing namespace means the own one
behaviour: cluster-templates
tags: [core]
namespaces: [catalog]
steps:
  - apply: [../fixtures/catalog.yaml, fixtures/local-class.yaml]
  - apply:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: remote}
      spec:
        topology:
          classRef: {name: standard, namespace: "${{ namespaces.catalog }}"}
          version: v1.34.0
  - apply:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: local}
      spec:
        topology:
          classRef: {name: standard}
          version: v1.34.0
  - expect: {kind: democlusters, labels: {cluster.x-k8s.io/cluster-name: remote}}
    all: {spec: {region: north}}
  - expect: {kind: democlusters, labels: {cluster.x-k8s.io/cluster-name: local}}
    all: {spec: {region: south}}
  - name: only the catalog's class has control plane machines
    expect: demomachinetemplates
    count: 1
    all: {metadata: {labels: {cluster.x-k8s.io/cluster-name: remote}}}
  - name: the namespace is not written back
    expect: cluster/local
    match: {spec: {topology: {classRef: {namespace: {$absent: true}}}}}
  - name: spelling it out is no change
    patch: cluster/local
    merge: {spec: {topology: {classRef: {namespace: "${{ namespace }}"}}}}
  - expect: cluster/local
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
