# A proxy admits its slack without the ledger, and reports it in the background.
policy:
  name: slack
  limits: [{name: hour, per: ip, limit: 20, window: 1h, slack: 10}]
  ledger: {cluster: ledger, on_failure: refuse}
steps:
  - clusters: {ledger: down}
  - {send: GET /, times: 3, expect: {statuses: {200: 2, 429: 1}, json: {code: OVERLOADED}}}
  - clusters: {ledger: up}
  - wait: 1s
  - {send: GET /, node: 2, times: 20, expect: {statuses: {200: 18, 429: 2}}}
  # The first proxy has not heard of that, and may admit its slack once more.
  - {send: GET /, times: 4, expect: {statuses: {200: 2, 429: 2}, json: {code: RATE_LIMITED}}}
