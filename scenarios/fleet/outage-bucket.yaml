# Usage that is handed in late has refilled in the meantime, as it would have on time.
policy:
  name: outage-bucket
  limits: [{name: bucket, per: ip, limit: 10, window: 1m, algorithm: bucket}]
  headers: [{style: ratelimit}]
  ledger: {cluster: ledger}
steps:
  - clusters: {ledger: down}
  - {send: GET /, times: 11, expect: {statuses: {200: 10, 429: 1}}}
  - wait: 30s
  - clusters: {ledger: up}
  - wait: 1s
  - {send: GET /, node: 2, expect: {headers: {ratelimit-remaining: "4"}}}
