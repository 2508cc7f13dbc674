# A lab that every scenario here can run on: pinnace up --config examples/scenarios/cluster.yaml
controlPlanes: 3
nodes:
  - zone: a
  - zone: b
  - zone: b
