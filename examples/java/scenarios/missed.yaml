description: A watch over a WebSocket that expires is made good by a new list
steps:
  - fault: {verb: watch, kind: notices}
    respond: missed
  - apply: {apiVersion: example.towtank.test/v1, kind: Notice, metadata: {name: lunch}, spec: {text: Soup today.}}
  - expect: configmap/lunch
