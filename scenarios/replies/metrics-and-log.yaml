# The counters, and the record for the access log, which has fingerprints for secrets.
policy:
  name: metrics-and-log
  attributes: {key: bearer, team: {from: "header:x-team", secret: false}}
  operations: [{name: report, match: /report, cost: 4}]
  exempt: [{match: /health}]
  limits: [{name: key, per: key, limit: 9, window: 1m}]
headers: {authorization: Bearer demo-ann-1, x-team: red}
steps:
  - {send: GET /report, times: 2, expect: {log: {outcome: null}}}
  - send: GET /report
    expect:
      status: 429
      log:
        outcome: refused
        limit: key
        operation: report
        cost.points: 4
        wait_ms: 60000
        attributes: {ip: 192.0.2.1, key: "sha256:a3f13d9ee0328f3b97cbfc8b95415e8bc9aab93b67d0a5002fff62b333eef2b6", team: red}
  - send: GET /health
  - {send: GET /other, headers: {authorization: null}}
  - expect:
      metrics:
        admitted: 3
        refused: 1
        exempt: 1
        unmatched: 1
        limit.key.refused: 1
        limit.key.by_fallback: 1
        operation.report.points: 8
  - reload: {name: metrics-and-log, log: all, limits: [{name: key, per: bearer, limit: 9, window: 1m}]}
  - send: GET /other
    headers: {authorization: null}
    expect: {status: 200, log: {outcome: admitted, fallback: {key: ip}}}
