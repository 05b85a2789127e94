steps:
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: a}
      spec: {ports: [{name: a, port: 1, targetPort: 80}, {name: b, port: 2, targetPort: http}]}
  - expect: service/a
    cel: object.spec.ports[0].targetPort == 80 && object.spec.ports[1].targetPort == "http"
