apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: specimen}
webhooks:
  - name: default.specimen.test
    failurePolicy: Ignore
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig: {service: {namespace: default, name: specimen, path: /default}}
    rules: [{apiGroups: [specimen.test], apiVersions: [v1], resources: [widgets], operations: [CREATE]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: specimen}
webhooks:
  - name: validate.specimen.test
    failurePolicy: Fail
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig: {service: {namespace: default, name: specimen, path: /validate}}
    matchConditions: [{name: large, expression: "object.?spec.?size.orValue(0) > 10"}]
    rules: [{apiGroups: [specimen.test], apiVersions: [v1], resources: [widgets], operations: [CREATE, UPDATE]}]
