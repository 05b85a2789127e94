description: An unknown behaviour or needs-hash value is refused at admission
behaviour: generated-config
tags: [core]
cases:
  unknown-behavior: {key: behavior, value: bogus}
  capital-behavior: {key: behavior, value: Merge}
  needs-hash: {key: needs-hash, value: "yes"}
steps:
  - create:
      apiVersion: reference.towtank.test/v1alpha1
      kind: ConfigBundle
      metadata: {name: settings}
      spec:
        layers:
          - name: app
            generated: true
            annotations: {"kustomize.config.k8s.io/${{ case.key }}": "${{ case.value }}"}
            data: {color: blue, size: "2"}
    rejected: {code: 422, message: "kustomize.config.k8s.io/${{ case.key }}"}
  - absent: configbundles
