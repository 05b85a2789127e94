description: A clique that names the claim itself does not get it twice
behaviour: mnnvl
tags: [core]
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
            - name: worker
              spec:
                roleName: worker
                replicas: 1
                podSpec:
                  resourceClaims:
                    - {name: mnnvl-claim, resourceClaimTemplateName: demo-0-shared}
                  containers:
                    - {name: main, image: demo, resources: {limits: {nvidia.com/gpu: 1}, claims: [{name: mnnvl-claim}]}}
  - expect: podclique/demo-0-worker
    match:
      spec:
        podSpec:
          resourceClaims:
            $exact: [{name: mnnvl-claim, resourceClaimTemplateName: demo-0-shared}]
          containers:
            - {name: main, resources: {claims: {$exact: [{name: mnnvl-claim}]}}}
