name: A node loses power
apply:
  - ../hello.yaml
traffic:
  - service: hello
steps:
  - wait: 1s
  - kill: node-2
  - ready: 5s
  - wait: 1s
expect:
  errorRate: 1%
  longestOutage: 1s
