# The default refusal is an RFC 9457 problem.
policy:
  name: default-refusal
  operations: [{name: rate, match: "/rate/{rest...}"}, {name: quota, match: /quota}, {name: overload, match: /overload}]
  limits:
    - {name: rate, per: ip, limit: 1, window: 1m, when: {operation: rate}}
    - {name: quota, per: ip, limit: 1, window: day, when: {operation: quota}}
    - {name: overload, limit: 1, window: 1m, when: {operation: overload}}
steps:
  - wait: 1500ms
  - send: GET /rate/A%20b?token=secret
    times: 2
    expect:
      statuses: {200: 1, 429: 1}
      forwarded: false
      headers: {retry-after: "59", cache-control: no-store, content-language: en, content-type: application/problem+json}
      json:
        type: https://iana.org/assignments/http-problem-types#quota-exceeded
        status: 429
        instance: /rate/A%20b
        code: RATE_LIMITED
        retryAfterMs: 58500
        violated-policies: [rate]
        "@keys.#": 9
  - {send: GET /quota, times: 2, expect: {json: {code: QUOTA_EXHAUSTED, retryAfterMs: 86398500}}}
  - send: GET /overload
    times: 2
    expect: {json: {code: OVERLOADED, type: "https://iana.org/assignments/http-problem-types#temporary-reduced-capacity"}}
