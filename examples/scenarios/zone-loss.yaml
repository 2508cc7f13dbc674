name: Two nodes of three go with their zone
apply:
  - ../hello.yaml
traffic:
  - service: hello
    from: inside
steps:
  - wait: 1s
  - kill: zone/b
  - ready: 6s
  - wait: 1s
expect:
  errorRate: 2%
  longestOutage: 1s
