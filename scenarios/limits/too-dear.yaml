# A price that can never fit is no 429, so it is not free. But it takes nothing from a shared limit.
policy:
  name: too-dear
  operations: [{name: export, match: /export, cost: {rows: {from: "query:rows"}}}]
  limits:
    - {name: requests, per: ip, counts: requests, limit: 4, window: 1m}
    - {name: own, per: ip, counts: rows, limit: 10, window: 1m}
    - {name: shared, counts: rows, limit: 100, window: 1m}
  lockout: {per: ip, after: 1, within: 1m, for: 5m}
  headers:
    - {limits: requests, fields: {x-requests: "${used}"}}
    - {limits: shared, fields: {x-shared: "${used}"}}
steps:
  - {send: "GET /export?rows=90", times: 2, expect: {statuses: {413: 2}, json: {code: COST_EXCEEDS_LIMIT}}}
  - {send: "GET /export?rows=10", expect: {status: 200, headers: {x-requests: "3", x-shared: "10"}}}
  - {send: "GET /export?rows=1", expect: {status: 429, headers: {x-requests: "3", x-shared: "10"}}}
  # It never overdraws, and is no strike.
  - {send: "GET /export?rows=90", times: 3, expect: {statuses: {413: 3}, headers: {x-requests: "4"}}}
  - wait: 1m
  - {send: "GET /export?rows=10", expect: {status: 200}}
