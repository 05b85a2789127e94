description: A clique without a GPU is skipped, even with an annotation of its own
behaviour: mnnvl
tags: [core]
cases:
  no-resources: {resources: {$absent: true}}
  other-resources: {resources: {limits: {cpu: 1}, requests: {example.test/gpu: 1}}}
  zero: {resources: {limits: {nvidia.com/gpu: 0}, requests: {nvidia.com/gpu: "0"}}}
  zero-with-exponent: {resources: {limits: {nvidia.com/gpu: "0e3"}}}
steps:
  - apply:
      apiVersion: grove.io/v1alpha1
      kind: PodCliqueSet
      metadata:
        name: demo
        annotations: {grove.io/mnnvl-group: shared}
      spec:
        replicas: 1
        template:
          cliques:
            - name: gpu
              spec:
                roleName: gpu
                replicas: 1
                podSpec:
                  containers:
                    - {name: main, image: demo, resources: {limits: {nvidia.com/gpu: 1}}}
            - name: cpu
              annotations: {grove.io/mnnvl-group: own}
              spec:
                roleName: cpu
                replicas: 1
                podSpec:
                  containers:
                    - {name: main, image: demo, resources: "${{ case.resources }}"}
  - expect: podclique/demo-0-cpu
    match:
      spec:
        podSpec:
          resourceClaims: []
          containers:
            - {name: main, image: demo}
    cel: object.spec.podSpec.containers.all(c, !has(c.resources) || !has(c.resources.claims))
  - expect: computedomains
    names: [demo-0-shared]
