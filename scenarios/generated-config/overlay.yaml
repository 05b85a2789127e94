description: Merge unites the data and replace keeps the overlay's; both unite labels and annotations
behaviour: generated-config
tags: [core]
cases:
  merge: {behavior: merge, name: app-h4tcmt7hgb}
  replace: {behavior: replace, name: app-8c559dgk8c}
steps:
  - apply:
      apiVersion: reference.towtank.test/v1alpha1
      kind: ConfigBundle
      metadata: {name: settings}
      spec:
        layers:
          - name: app
            generated: true
            annotations:
              kustomize.config.k8s.io/needs-hash: "true"
              note: base
            labels: {tier: base, keep: "yes"}
            immutable: true
            data: {color: blue, size: "2"}
          - name: app
            generated: true
            annotations:
              kustomize.config.k8s.io/needs-hash: "true"
              kustomize.config.k8s.io/behavior: ${{ case.behavior }}
            labels: {tier: overlay}
            data: {color: red, shape: round}
  - expect: configmaps
    names: ["${{ case.name }}"]
  - snapshot: output
    of: [configmaps]
    keep: ["metadata.labels?", "metadata.annotations?", "metadata.ownerReferences[*].name", data, "binaryData?", "immutable?"]
