name: Faults drawn from a seed
seed: 10
apply:
  - ../hello.yaml
traffic:
  - service: hello
    from: node-1
steps:
  - random:
      count: 3
      targets: [node-2, node-3, control-1, control-1/apiserver]
      hold: 2s
      between:
        - ready: 15s
expect:
  errorRate: 10%
