# Strikes add up across proxies, and a lock holds on all of them.
policy:
  name: fleet-lockout
  limits: [{name: minute, per: ip, limit: 1, window: 1m}]
  lockout:
    - {name: floods, per: ip, after: 4, within: 1m, for: 5m}
    - {name: guesses, per: ip, after: 1, within: 1m, for: 1h, on: 401}
  ledger: {cluster: ledger}
steps:
  - {send: GET /, times: 4, expect: {statuses: {200: 1, 429: 3}}}
  - wait: 1s
  - {send: GET /, node: 2, expect: {headers: {retry-after: "59"}}}
  - {send: GET /, node: 2, expect: {headers: {retry-after: "300"}}}
  - wait: 2m
  - {send: GET /, expect: {status: 429, headers: {retry-after: "180"}}}
  - wait: 3m
  - {send: GET /, upstream: {status: 401}, expect: {status: 401}}
  - {send: GET /, from: 192.0.2.2, upstream: {status: 401}, expect: {status: 401}}
  - wait: 59s
  - {send: GET /, node: 2, upstream: {status: 401}, expect: {status: 401}}
  - {send: GET /, expect: {status: 429, headers: {retry-after: "3600"}}}
