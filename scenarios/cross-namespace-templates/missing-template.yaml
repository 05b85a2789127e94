description: A class that lacks a template holds its Clusters back until it is there
behaviour: cluster-templates
tags: [core]
namespaces: [catalog]
steps:
  - apply:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: ClusterClass
      metadata: {name: standard, namespace: catalog}
      spec:
        infrastructure:
          templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DemoClusterTemplate, name: net}
        controlPlane:
          templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: DemoControlPlaneTemplate, name: cp}
          machineInfrastructure:
            templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DemoMachineTemplate, name: cp-vm}
        workers:
          machineDeployments:
            - class: general
              bootstrap:
                templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: DemoConfigTemplate, name: worker-boot}
              infrastructure:
                templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DemoMachineTemplate, name: worker-vm}
  - expect: {kind: clusterclass, name: standard, namespace: catalog}
    match: {status: {conditions: [{type: RefVersionsUpToDate, status: Unknown, reason: InternalError}]}}
  - apply: ../fixtures/shop.yaml
    warns: hasn't been successfully reconciled
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "False", reason: ReconcileFailed}]}}
  - absent: democlusters
  - apply: ../fixtures/catalog.yaml
  - expect: {kind: clusterclass, name: standard, namespace: catalog}
    match: {status: {conditions: [{type: VariablesReady, status: "True"}]}}
    cel: object.status.observedGeneration == object.metadata.generation
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
