description: The suffix is the hash that kustomize computes, from the data alone
behaviour: generated-config
tags: [core]
cases:
  two-keys: {data: {color: blue, size: "2"}, suffix: c2ckdbck45}
  no-data: {data: {$absent: true}, suffix: 6ct58987ht}
  escaped: {data: {v: <a&b>é}, suffix: d4tm549m6d}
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
            data: ${{ case.data }}
          - name: other
            generated: true
            annotations: {kustomize.config.k8s.io/needs-hash: "true"}
            labels: {tier: base}
            immutable: true
            data: ${{ case.data }}
  - expect: configmaps
    names: ["app-${{ case.suffix }}", "other-${{ case.suffix }}"]
  - expect: configbundle/settings
    match: {status: {conditions: [{type: Ready, status: "True"}]}}
