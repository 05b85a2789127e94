description: A refusal lists every fault with its field path
behaviour: mnnvl
tags: [core]
cases:
  three: {set: "", group: Upper, clique: a_b}
steps:
  - create: ../fixtures/three-layers.yaml
    rejected: {code: 403, message: {$regex: 'metadata\.annotations[^;]*must not be empty'}}
  - create: ../fixtures/three-layers.yaml
    rejected: {code: 403, message: {$regex: 'podCliqueScalingGroups\[0\]\.annotations[^;]*not a valid DNS-1123 label'}}
  - create: ../fixtures/three-layers.yaml
    rejected: {code: 403, message: {$regex: 'cliques\[0\]\.annotations[^;]*not a valid DNS-1123 label'}}
