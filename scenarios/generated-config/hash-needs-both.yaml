description: A merged ConfigMap gets no hash unless base and overlay both want one
behaviour: generated-config
tags: [core]
cases:
  plain-base: {generated: false, base: {$absent: true}, overlay: "true"}
  base-declines: {generated: true, base: "false", overlay: "true"}
  overlay-declines: {generated: true, base: "true", overlay: "false"}
steps:
  - apply:
      apiVersion: reference.towtank.test/v1alpha1
      kind: ConfigBundle
      metadata: {name: settings}
      spec:
        layers:
          - name: app
            generated: ${{ case.generated }}
            annotations: {kustomize.config.k8s.io/needs-hash: "${{ case.base }}"}
            data: {color: blue}
          - name: app
            generated: true
            annotations:
              kustomize.config.k8s.io/needs-hash: ${{ case.overlay }}
              kustomize.config.k8s.io/behavior: merge
            data: {shape: round}
  - expect: configmaps
    names: [app]
    all: {data: {$exact: {color: blue, shape: round}}}
