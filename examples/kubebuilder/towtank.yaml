install:
  - kustomize: config/default
controller:
  build: [go, build, -o, bin/manager, ./cmd]
  command:
    - bin/manager
    - --metrics-bind-address=127.0.0.1:${{ ports.p8443 }}
    - --leader-elect
    - --health-probe-bind-address=127.0.0.1:${{ ports.health }}
    - --webhook-cert-path=${{ webhook.certDir }}
    - --webhook-port=${{ webhook.port }}
  serviceAccount: guestbook-system/guestbook-controller-manager
  inCluster: true
  ready: {http: "http://127.0.0.1:${{ ports.health }}/readyz"}
