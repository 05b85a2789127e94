install:
  - kustomize: config/default
controller:
  clock: virtual
  build: [go, build, -o, bin/manager, ./cmd]
  command:
    - bin/manager
    - --metrics-bind-address=127.0.0.1:${{ ports.metrics }}
    - --leader-elect
    - --health-probe-bind-address=127.0.0.1:${{ ports.health }}
    - --webhook-cert-path=${{ webhook.certDir }}
    - --webhook-port=${{ webhook.port }}
    - --metrics-secure=false
  serviceAccount: guestbook-system/guestbook-controller-manager
  inCluster: true
  ready: {http: "http://127.0.0.1:${{ ports.health }}/readyz"}
  failOnLog: [Observed a panic]
