description: A generated name is cut to 63 characters, and a Cluster name beyond that is refused
behaviour: cluster-templates
tags: [core]
namespaces: [catalog]
steps:
  - apply: ../fixtures/catalog.yaml
  - create:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: shop-aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
      spec:
        topology:
          classRef: {name: standard, namespace: "${{ namespaces.catalog }}"}
          version: v1.34.0
    rejected: {code: 422, message: metadata.name}
  - apply:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: shop-aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
      spec:
        topology:
          classRef: {name: standard, namespace: "${{ namespaces.catalog }}"}
          version: v1.34.0
          controlPlane: {replicas: 1}
          workers:
            machineDeployments:
              - {class: general, name: pool1, replicas: 0}
  - expect: demomachinetemplates
    count: 2
    all: &cut {metadata: {name: {$regex: "^shop-a{53}[bcdfghjklmnpqrstvwxz2456789]{5}$"}}}
  - expect: machinedeployments
    all: *cut
