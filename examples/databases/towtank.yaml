# A kopf operator, with a real PostgreSQL. `kopf`, `postgres` and `psql` must be on the PATH.
install: [crd.yaml]
services:
  postgres:
    command: [./postgres.sh, "${{ workDir }}", "${{ ports.sql }}"]
    ready: {log: ready to accept connections}
controller:
  command: [kopf, run, --all-namespaces, --standalone, databases.py]
  env:
    DATABASE_URL: postgresql://admin@127.0.0.1:${{ services.postgres.ports.sql }}/postgres
  failOnLog: Traceback
