description: Admission fills in what is left out, and keeps what is given
behaviour: mnnvl
tags: [core]
cases:
  left-out: {delay: &unset {$absent: true}, minAvailable: *unset, storedDelay: "4h(0m0s)?", storedMinAvailable: 3}
  given: {delay: 30s, minAvailable: 2, storedDelay: 30s, storedMinAvailable: 2}
steps:
  - create:
      apiVersion: grove.io/v1alpha1
      kind: PodCliqueSet
      metadata: {name: demo}
      spec:
        template:
          terminationDelay: ${{ case.delay }}
          podCliqueScalingGroups:
            - {name: pool, cliqueNames: [worker]}
          cliques:
            - name: worker
              spec:
                roleName: worker
                replicas: 3
                minAvailable: ${{ case.minAvailable }}
                podSpec: {containers: [{name: main, image: demo}]}
  - expect: podcliqueset/demo
    match:
      spec:
        replicas: 0
        template:
          podCliqueScalingGroups: [{replicas: 1, minAvailable: 1}]
          cliques: [{spec: {minAvailable: "${{ case.storedMinAvailable }}"}}]
    cel: object.spec.template.terminationDelay.matches("^" + case.storedDelay + "$")
  - absent: podcliques
