# With on_failure: refuse, a request that times out costs nothing.
policy:
  name: outage-refuse
  limits: [{name: hour, per: ip, limit: 5, window: 1h}]
  ledger: {cluster: ledger, on_failure: refuse}
steps:
  - {send: GET /, expect: {status: 200}}
  - clusters: {ledger: held}
  - {send: GET /, hold: late, expect: {status: 429, json: {code: OVERLOADED}}}
  - wait: 200ms
  - release: late
  - expect: {metrics: {ledger.failed: 1}}
  - clusters: {ledger: up}
  - wait: 1s
  - {send: GET /, expect: {status: 200, headers: {ratelimit: '"hour";r=3;t=3599'}}}
