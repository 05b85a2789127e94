description: With the feature on and no ComputeDomain CRD, the operator refuses to start
behaviour: mnnvl
tags: [core]
steps:
  - controller: stop
  - delete: customresourcedefinition/computedomains.resource.nvidia.com
  - controller: start
    exits: {log: computedomains.resource.nvidia.com}
