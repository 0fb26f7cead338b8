# A shadow limit counts across the fleet, and refuses nobody even when the ledger fails.
policy:
  name: fleet-shadow
  limits: [{name: trial, per: ip, limit: 2, window: 1h, shadow: true}]
  ledger: {cluster: ledger, on_failure: refuse}
steps:
  - {send: GET /, times: 2}
  - {send: GET /, node: 2, times: 2, expect: {status: 200, metrics: {limit.trial.would_refuse: 2}}}
  - clusters: {ledger: down}
  - {send: GET /, from: 192.0.2.2, expect: {status: 200}}
