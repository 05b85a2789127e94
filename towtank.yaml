# The target for the reference operator: docs/reference-operator.md describes it.
install:
  - operator/config
settings:
  mnnvl: "true"
  legacy: warn
  defect: none
controller:
  clock: virtual-or-skip
  build: [cargo, build, --workspace, --bin, reference-operator]
  command:
    - ${{ build.executable }}
    - --mnnvl=${{ settings.mnnvl }}
    - --legacy=${{ settings.legacy }}
    - --defect=${{ settings.defect }}
    - --webhook-port=${{ webhook.port }}
    - --cert-dir=${{ webhook.certDir }}
    - --health-port=${{ ports.health }}
  serviceAccount: reference-system/reference-operator
  ready: {http: "http://127.0.0.1:${{ ports.health }}/readyz"}
