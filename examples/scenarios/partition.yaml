name: A node is cut off, and comes back
apply:
  - ../hello.yaml
traffic:
  - service: hello
    from: inside
steps:
  - wait: 1s
  - partition: node-3
  - ready: 5s
  - heal: node-3
  - run:
      command: kubectl wait --for=condition=Ready node/node-3
      within: 10s
expect:
  errorRate: 1%
  longestOutage: 1s
