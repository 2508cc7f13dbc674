# This scenario fails, as it should.
name: A badly configured app meets a dead node
apply:
  - apps/fragile.yaml
traffic:
  - service: fragile
    timeout: 500ms
steps:
  - wait: 1s
  - kill: node-2
  - ready: 5s
expect:
  errorRate: 1%
  longestOutage: 1s
