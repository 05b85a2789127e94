# kopf serves each handler at its id.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: greeter}
webhooks:
  - name: default.example.towtank.test
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig: {service: {namespace: default, name: greeter, path: /default}}
    rules: [{apiGroups: [example.towtank.test], apiVersions: [v1], resources: [greetings], operations: [CREATE, UPDATE]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: greeter}
webhooks:
  - name: validate.example.towtank.test
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig: {service: {namespace: default, name: greeter, path: /validate}}
    rules: [{apiGroups: [example.towtank.test], apiVersions: [v1], resources: [greetings], operations: [CREATE, UPDATE]}]
