description: Layers that cannot be built are reported, and the last good output stays
behaviour: generated-config
tags: [core]
cases:
  merge-without-base: {name: other, behavior: merge, message: cannot merge or replace}
  replace-without-base: {name: other, behavior: replace, message: cannot merge or replace}
  created-twice: {name: app, behavior: create, message: behavior must be merge or replace}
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
  - expect: configbundle/settings
    match: {status: {conditions: [{type: Ready, status: "True"}]}}
  - patch: configbundle/settings
    json:
      - op: add
        path: /spec/layers/-
        value:
          name: ${{ case.name }}
          generated: true
          annotations: {kustomize.config.k8s.io/behavior: "${{ case.behavior }}"}
  - expect: configbundle/settings
    match: {status: {conditions: [{type: Ready, status: "False", message: {$regex: "${{ case.message }}"}}]}}
  - expect: configmaps
    names: [app-c2ckdbck45]
  - patch: configbundle/settings
    json:
      - {op: remove, path: /spec/layers/1}
  - expect: configbundle/settings
    match: {status: {conditions: [{type: Ready, status: "True"}]}}
