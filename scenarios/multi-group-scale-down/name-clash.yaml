description: A set that wants the domain of another reports it, and never takes it over
behaviour: mnnvl
tags: [extended]
steps:
  - apply:
      apiVersion: grove.io/v1alpha1
      kind: PodCliqueSet
      metadata:
        name: a
        annotations: {grove.io/mnnvl-group: 0-x}
      spec:
        replicas: 1
        template:
          cliques:
            - name: worker
              spec:
                roleName: worker
                replicas: 1
                podSpec:
                  containers:
                    - {name: main, image: demo, resources: {limits: {nvidia.com/gpu: 1}}}
  - capture: computedomain/a-0-0-x
    path: metadata.resourceVersion
    as: version
  - apply:
      apiVersion: grove.io/v1alpha1
      kind: PodCliqueSet
      metadata:
        name: a-0
        annotations: {grove.io/mnnvl-group: x}
      spec:
        replicas: 1
        template:
          cliques:
            - name: worker
              spec:
                roleName: worker
                replicas: 1
                podSpec:
                  containers:
                    - {name: main, image: demo, resources: {limits: {nvidia.com/gpu: 1}}}
  - expect: podcliqueset/a-0
    match: {status: {conditions: [{message: {$regex: a-0-0-x}}]}}
  - expect: computedomain/a-0-0-x
    match:
      metadata:
        resourceVersion: ${{ vars.version }}
        ownerReferences: [{name: a}]
  - name: the name is free once the first set is gone
    delete: podcliqueset/a
  - expect: computedomain/a-0-0-x
    match: {metadata: {ownerReferences: [{name: a-0}], labels: {grove.io/mnnvl-group: x}}}
  - expect: podcliques
    names: [a-0-0-worker]
