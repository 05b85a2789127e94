description: A class cannot be deleted while a Cluster in any namespace uses it
behaviour: cluster-templates
tags: [core]
namespaces: [catalog]
steps:
  - apply: [../fixtures/catalog.yaml, ../fixtures/shop.yaml]
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
  - delete: {kind: clusterclass, name: standard, namespace: catalog}
    rejected: {code: 403, message: {$regex: "cannot be deleted.*${{ namespace }}/shop"}}
  - name: a class of the same name elsewhere is not in use
    apply: fixtures/local-class.yaml
  - expect: democontrolplanetemplate/cp
    match: {metadata: {ownerReferences: [{kind: ClusterClass}]}}
  - delete: clusterclass/standard
  - name: its templates go with it
    absent: democlustertemplates
  - absent: democontrolplanetemplates
  - delete: cluster/shop
  - delete: {kind: clusterclass, name: standard, namespace: catalog}
