description: The database goes with its object, unless it is to be kept
cases:
  kept: {annotations: {example.towtank.test/keep: ""}, left: "1"}
  dropped: {annotations: {}, left: "0"}
steps:
  - include: fixtures/count.yaml
    with: {count: "0"}
  - apply:
      apiVersion: example.towtank.test/v1
      kind: Database
      metadata: {name: shop, annotations: "${{ case.annotations }}"}
  - include: fixtures/count.yaml
    with: {count: "1"}
  - delete: database/shop
  - include: fixtures/count.yaml
    with: {count: "${{ case.left }}"}
