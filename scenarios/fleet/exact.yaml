# One count for all proxies, with each algorithm, and one true wait.
policy:
  name: exact
  operations: [{name: fixed, match: /fixed}, {name: bucket, match: /bucket}, {name: sliding, match: /sliding}]
  limits:
    - {name: fixed, per: ip, limit: 3, window: 1m, when: {operation: fixed}}
    - {name: bucket, per: ip, limit: 3, window: 1m, algorithm: bucket, when: {operation: bucket}}
    - {name: sliding, per: ip, limit: 3, window: 1m, algorithm: sliding, when: {operation: sliding}}
  ledger: {cluster: ledger, authority: ledger.internal}
steps:
  - wait: 15s
  - {send: GET /fixed, times: 2, expect: {status: 200}}
  - {send: GET /fixed, node: 2, expect: {status: 200, headers: {ratelimit: '"fixed";r=0;t=45'}}}
  - {send: GET /fixed, expect: {status: 429, json: {retryAfterMs: 45000}}}
  - {send: GET /bucket, times: 2, expect: {status: 200}}
  - {send: GET /bucket, node: 2, times: 2, expect: {statuses: {200: 1, 429: 1}, json: {retryAfterMs: 20000}}}
  - {send: GET /sliding, times: 2, expect: {status: 200}}
  - {send: GET /sliding, node: 2, times: 2, expect: {statuses: {200: 1, 429: 1}, json: {retryAfterMs: 65000}}}
  - wait: 44999ms
  - {send: GET /fixed, node: 2, expect: {status: 429, json: {retryAfterMs: 1}}}
  - wait: 1ms
  - {send: GET /fixed, node: 2, expect: {status: 200, metrics: {ledger.failed: 0}}}
