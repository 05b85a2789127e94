description: No build annotation reaches a ConfigMap, and a local one is not made
behaviour: generated-config
tags: [core]
steps:
  - apply:
      apiVersion: reference.towtank.test/v1alpha1
      kind: ConfigBundle
      metadata: {name: settings}
      spec:
        layers:
          - name: generated
            generated: true
            annotations:
              kustomize.config.k8s.io/needs-hash: "true"
              kustomize.config.k8s.io/behavior: create
              internal.config.kubernetes.io/generatorBehavior: merge
              note: kept
            data: {color: blue, size: "2"}
          - name: internal
            annotations:
              internal.config.kubernetes.io/needsHashSuffix: enabled
              internal.config.kubernetes.io/made-up: x
              config.kubernetes.io/path: app.yaml
            data: {color: blue}
          # As in kustomize, the public annotations mean nothing on a plain resource.
          - name: public
            annotations: {kustomize.config.k8s.io/needs-hash: "true"}
            data: {color: blue}
          - name: local
            annotations: {config.kubernetes.io/local-config: "true"}
            data: {color: blue}
  - expect: configmaps
    names: [generated-c2ckdbck45, internal, public]
    cel: >-
      objects.all(o, !has(o.metadata.annotations)
        || o.metadata.annotations.all(key, !key.startsWith("internal.config.kubernetes.io/")))
  - snapshot: output
    of: [configmaps]
    keep: ["metadata.labels?", "metadata.annotations?", "metadata.ownerReferences[*].name", data, "binaryData?", "immutable?"]
