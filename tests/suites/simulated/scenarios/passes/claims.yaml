steps:
  - apply:
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: db}
      spec:
        replicas: 2
        selector: {matchLabels: {app: db}}
        template: {metadata: {labels: {app: db}}, spec: {containers: [{name: c, image: i}]}}
        volumeClaimTemplates:
          - metadata: {name: data}
            spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - expect: persistentvolumeclaims
    names: [data-db-0, data-db-1]
    all: {status: {phase: Bound, capacity: {storage: 1Gi}}}
    timeout: 1ms
  - expect: persistentvolumes
    count: 2
