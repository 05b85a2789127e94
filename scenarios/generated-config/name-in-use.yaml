description: Someone else's ConfigMap is never taken over
behaviour: generated-config
tags: [core]
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {owner: user}}
  - apply:
      apiVersion: reference.towtank.test/v1alpha1
      kind: ConfigBundle
      metadata: {name: settings}
      spec:
        layers:
          - name: app
            data: {color: blue, size: "2"}
  - expect: configbundle/settings
    match: {status: {conditions: [{type: Ready, status: "False", message: {$regex: "app"}}]}}
  - expect: configmap/app
    match: {metadata: {ownerReferences: []}, data: {$exact: {owner: user}}}
