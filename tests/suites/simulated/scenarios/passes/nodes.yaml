steps:
  - create: {apiVersion: v1, kind: Node, metadata: {name: gpu, labels: {gpu: "yes"}}}
  - apply:
      - {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {nodeSelector: {gpu: "yes"}, containers: [{name: c, image: i}]}}
      - apiVersion: apps/v1
        kind: DaemonSet
        metadata: {name: d}
        spec: {selector: {matchLabels: {app: d}}, template: {metadata: {labels: {app: d}}, spec: {containers: [{name: c, image: i}]}}}
  - expect: pods
    cel: objects.map(p, p.spec.nodeName).sort() == ["gpu", "gpu", "towtank-node"]
    count: 3
    timeout: 1ms
  - patch: node/towtank-node
    merge: {spec: {unschedulable: true}}
