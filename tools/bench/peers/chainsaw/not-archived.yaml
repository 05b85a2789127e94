apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata: {name: not-archived}
spec:
  steps:
    - try:
        - apply:
            resource: {apiVersion: webapp.towtank.test/v1, kind: Guestbook, metadata: {name: lobby}, spec: {}}
        - assert:
            resource: {apiVersion: v1, kind: ConfigMap, metadata: {name: lobby}, data: {greeting: Welcome}}
        - sleep: {duration: 100ms}
        - error:
            resource: {apiVersion: v1, kind: ConfigMap, metadata: {name: lobby-archive}}
