description: With legacy set to reject, the retired annotation is refused
behaviour: mnnvl
tags: [extended]
settings: {legacy: reject}
steps:
  - create: fixtures/old-annotation.yaml
    rejected: {code: 403, message: grove.io/mnnvl-group}
  - name: a set without it is accepted
    apply:
      apiVersion: grove.io/v1alpha1
      kind: PodCliqueSet
      metadata:
        name: demo
        annotations: {grove.io/mnnvl-group: shared}
      spec:
        replicas: 0
        template:
          cliques:
            - name: worker
              spec:
                roleName: worker
                replicas: 1
                podSpec:
                  containers:
                    - {name: main, image: demo, resources: {limits: {nvidia.com/gpu: 1}}}
  - name: it cannot be added later either
    patch: podcliqueset/demo
    merge: {metadata: {annotations: {grove.io/auto-mnnvl: enabled}}}
    rejected: {code: 403, message: grove.io/mnnvl-group}
