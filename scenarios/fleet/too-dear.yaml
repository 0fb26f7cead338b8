# What a price that can never fit costs reaches the other proxies.
policy:
  name: too-dear
  operations: [{name: export, match: /export, cost: {rows: {from: "query:rows"}}}]
  limits:
    - {name: requests, per: ip, counts: requests, limit: 4, window: 1m}
    - {name: own, per: ip, counts: rows, limit: 10, window: 1m}
    - {name: shared, counts: rows, limit: 100, window: 1m}
  headers:
    - {limits: requests, fields: {x-requests: "${used}"}}
    - {limits: shared, fields: {x-shared: "${used}"}}
  ledger: {cluster: ledger, authority: ledger.internal}
steps:
  - {send: "GET /export?rows=90", times: 2, expect: {statuses: {413: 2}}}
  - wait: 1s
  - {send: "GET /export?rows=10", node: 2, expect: {status: 200, headers: {x-requests: "3", x-shared: "10"}}}
