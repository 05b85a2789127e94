# A kopf operator. `kopf` must be on the PATH: pip install -r requirements.txt
install: [config]
controller:
  clock: virtual
  command: [kopf, run, --all-namespaces, --standalone, greeter.py]
  env:
    WEBHOOK_PORT: ${{ webhook.port }}
    CERT_DIR: ${{ webhook.certDir }}
  serviceAccount: default/greeter
