description: A copy whose spec is unchanged, and an instance, are patched and keep their uid
behaviour: cluster-templates
tags: [core]
namespaces: [catalog]
steps:
  - apply: [../fixtures/catalog.yaml, ../fixtures/shop.yaml]
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
  - capture: {kind: demomachinetemplates, labels: {topology.cluster.x-k8s.io/deployment-name: pool1}}
    path: metadata.uid
    as: copy
  - capture: democlusters
    path: metadata.uid
    as: instance
  - apply:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: DemoMachineTemplate
      metadata: {name: same-vm, namespace: catalog}
      spec: {template: {spec: {size: small}}}
  - apply:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: DemoClusterTemplate
      metadata: {name: net-2, namespace: catalog}
      spec: {template: {spec: {region: west}}}
  - patch: {kind: clusterclass, name: standard, namespace: catalog}
    json:
      - {op: replace, path: /spec/workers/machineDeployments/0/infrastructure/templateRef/name, value: same-vm}
      - {op: replace, path: /spec/infrastructure/templateRef/name, value: net-2}
  - expect: {kind: demomachinetemplates, labels: {topology.cluster.x-k8s.io/deployment-name: pool1}}
    all: {metadata: {uid: "${{ vars.copy }}", annotations: {cluster.x-k8s.io/cloned-from-name: same-vm}}}
  - expect: democlusters
    all: {metadata: {uid: "${{ vars.instance }}"}, spec: {region: west}}
