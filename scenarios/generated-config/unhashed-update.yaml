description: A ConfigMap without a hash follows its layer, even if it is immutable
behaviour: generated-config
tags: [core]
cases:
  mutable: {immutable: false}
  immutable: {immutable: true}
steps:
  - apply:
      apiVersion: reference.towtank.test/v1alpha1
      kind: ConfigBundle
      metadata: {name: settings}
      spec:
        layers:
          - name: app
            immutable: ${{ case.immutable }}
            data: {color: blue, size: "2"}
  - expect: configmaps
    names: [app]
  - patch: configbundle/settings
    json:
      - {op: replace, path: /spec/layers/0/data, value: {color: red}}
  - expect: configmap/app
    match: {data: {$exact: {color: red}}}
