apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata: {name: refused}
spec:
  steps:
    - try:
        - apply:
            resource: {apiVersion: webapp.towtank.test/v1, kind: Guestbook, metadata: {name: lobby}, spec: {}}
        - assert:
            resource: {apiVersion: v1, kind: ConfigMap, metadata: {name: lobby}, data: {greeting: Welcome}}
        - patch:
            resource: {apiVersion: webapp.towtank.test/v1, kind: Guestbook, metadata: {name: lobby}, spec: {greeting: <b>Hello</b>}}
            expect:
              - check: {"(contains($error, 'must be plain text'))": true}
