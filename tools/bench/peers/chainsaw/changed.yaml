apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata: {name: changed}
spec:
  steps:
    - try:
        - apply:
            resource: {apiVersion: webapp.towtank.test/v1, kind: Guestbook, metadata: {name: lobby}, spec: {}}
        - assert:
            resource: {apiVersion: v1, kind: ConfigMap, metadata: {name: lobby}, data: {greeting: Welcome}}
        - patch:
            resource: {apiVersion: webapp.towtank.test/v1, kind: Guestbook, metadata: {name: lobby}, spec: {greeting: Hello}}
        - assert:
            resource: {apiVersion: v1, kind: ConfigMap, metadata: {name: lobby}, data: {greeting: Hello}}
