# Usage shows all of a caller's own limits, unless they are hidden or in shadow.
policy:
  name: usage
  attributes: {key: bearer, plan: "header:x-plan"}
  operations:
    - {name: usage, match: GET /usage, respond: usage}
    - {name: export, match: POST /export, cost: {exports: 1}}
  limits:
    - {name: key, per: key, limit: 300, burst: 600, window: 1m, algorithm: fixed}
    - {name: concurrency, per: key, concurrent: 6}
    - {name: exports, per: key, counts: exports, limit: 5, window: 1h, when: {operation: export, method: POST}}
    - {name: trial, per: key, limit: 1, window: 1h, when: {plan: trial}}
    - {name: abuse, per: key, limit: 1000, window: 1m, hidden: true}
    - {name: planned, per: key, limit: 100, window: 1m, shadow: true}
headers: {authorization: Bearer ann}
steps:
  - wait: 19s
  - {send: POST /export, headers: {authorization: Bearer bob}, times: 3}
  - send: POST /export
  - send: GET /usage
    expect:
      status: 200
      forwarded: false
      headers: {content-type: application/json, cache-control: no-store, ratelimit: '"key";r=598;t=41'}
      json:
        limits.#: 3
        limits.0: {name: key, counts: points, limit: 300, burst: 600, window: 60, used: 2, remaining: 598, reset: 41}
        limits.1: {name: concurrency, concurrent: 6, used: 1, remaining: 5}
        limits.2.name: exports
        limits.2.used: 1
        limits.2.reset: 3581
  # Asking is a call like any other, and holds its slot no longer than one.
  - {send: GET /usage, times: 10, expect: {status: 200, json: {limits.0.used: 12, limits.1.used: 1}}}
  - {send: GET /usage, headers: {x-plan: trial}, expect: {status: 200, json: {limits.3.name: trial}}}
  - {send: GET /usage, headers: {x-plan: trial}, expect: {status: 429}}
