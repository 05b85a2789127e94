description: New data gives a new name, and the old ConfigMap is deleted
behaviour: generated-config
tags: [core]
steps:
  - apply:
      apiVersion: reference.towtank.test/v1alpha1
      kind: ConfigBundle
      metadata: {name: settings}
      spec:
        layers:
          - name: app
            generated: true
            annotations: {kustomize.config.k8s.io/needs-hash: "true"}
            data: {color: blue, size: "2"}
  - expect: configmaps
    names: [app-c2ckdbck45]
  - patch: configbundle/settings
    json:
      - {op: replace, path: /spec/layers/0/data, value: {color: red, shape: round, size: "2"}}
  - expect: configmaps
    names: [app-h4tcmt7hgb]
  - delete: configbundle/settings
  - absent: configmaps
