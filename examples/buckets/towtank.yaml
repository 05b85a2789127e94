install: [config]
settings:
  lookUp: "true"
  spdy: "false"
services:
  cloud:
    stub: https
controller:
  clock: virtual
  build: [go, build, -o, bin/manager, .]
  command:
    - bin/manager
    - --cloud=${{ services.cloud.url }}
    - --metrics=127.0.0.1:${{ ports.metrics }}
    - --look-up=${{ settings.lookUp }}
    - --spdy=${{ settings.spdy }}
  env:
    SSL_CERT_FILE: ${{ services.cloud.caFile }}
  serviceAccount: default/buckets
  failOnLog: Observed a panic
