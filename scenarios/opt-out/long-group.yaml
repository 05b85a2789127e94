description: A group whose domain's name would pass 63 characters is refused
behaviour: mnnvl
tags: [extended]
steps:
  - name: demo-0- and 57 characters make 64
    create:
      apiVersion: grove.io/v1alpha1
      kind: PodCliqueSet
      metadata:
        name: demo
        annotations: {grove.io/mnnvl-group: ggggggggggggggggggggggggggggggggggggggggggggggggggggggggg}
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
    rejected: {code: 403, message: 63 characters}
  - name: one fewer fits
    apply:
      apiVersion: grove.io/v1alpha1
      kind: PodCliqueSet
      metadata:
        name: demo
        annotations: {grove.io/mnnvl-group: gggggggggggggggggggggggggggggggggggggggggggggggggggggggg}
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
  - expect: computedomains
    names: [demo-0-gggggggggggggggggggggggggggggggggggggggggggggggggggggggg]
  - name: index 10 takes one more character
    patch: podcliqueset/demo
    merge: {spec: {replicas: 11}}
    rejected: {code: 403, message: 63 characters}
  - patch: podcliqueset/demo
    subresource: scale
    merge: {spec: {replicas: 11}}
    rejected: {code: 403, message: 63 characters}
  - name: index 9 does not
    patch: podcliqueset/demo
    subresource: scale
    merge: {spec: {replicas: 10}}
  - expect: computedomains
    count: 10
