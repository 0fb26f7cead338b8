# A request is charged to its proxy's limits and the fleet's, or to none. A first limit stays charged.
policy:
  name: local-and-fleet
  operations: [{name: usage, match: /usage, respond: usage, cost: 0}]
  limits:
    - {name: proxy, per: ip, limit: 2, window: 1h, local: true}
    - {name: fleet, per: ip, limit: 3, window: 1h}
    - {name: door, per: ip, counts: requests, limit: 100, window: 1h, first: true}
  ledger: {cluster: ledger}
steps:
  - {send: GET /, times: 3, expect: {statuses: {200: 2, 429: 1}, json: {violated-policies.0: proxy}}}
  - {send: GET /, node: 2, times: 3, expect: {statuses: {200: 1, 429: 2}, json: {violated-policies.0: fleet}}}
  - wait: 1s
  - send: GET /usage
    node: 2
    expect: {json: {limits.0.used: 1, limits.1.used: 3, limits.2.used: 7}}
