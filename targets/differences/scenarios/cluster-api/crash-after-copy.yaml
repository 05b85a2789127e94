description: A crash after a template is copied leaves no second copy
behaviour: cluster-templates
namespaces: [catalog]
steps:
  - fault: {verb: patch, kind: demomachinetemplates, namePrefix: shop-}
    respond: crash
  - apply: [../../../../scenarios/fixtures/catalog.yaml, ../../../../scenarios/fixtures/shop.yaml]
  - expect: machinedeployments
    count: 1
  - expect: demomachinetemplates
    count: 2
