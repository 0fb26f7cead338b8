# Of N + 1 requests at one instant, N pass.
policy:
  name: exactly-the-limit
  attributes: {size: {from: "query:limit", secret: false}, algorithm: "query:algorithm"}
  limits:
    - {name: fixed, per: size, limit: &limit {from: size, default: 1}, window: 1m, when: {algorithm: fixed}}
    - {name: bucket, per: size, limit: *limit, window: 1m, algorithm: bucket, when: {algorithm: bucket}}
    - {name: sliding, per: size, limit: *limit, window: 1m, algorithm: sliding, when: {algorithm: sliding}}
steps:
  - {send: "GET /?algorithm=fixed&limit=1", times: 2, expect: &one {statuses: {200: 1, 429: 1}}}
  - {send: "GET /?algorithm=bucket&limit=1", times: 2, expect: *one}
  - {send: "GET /?algorithm=sliding&limit=1", times: 2, expect: *one}
  - {send: "GET /?algorithm=fixed&limit=600", times: 601, expect: &many {statuses: {200: 600, 429: 1}}}
  - {send: "GET /?algorithm=bucket&limit=600", times: 601, expect: *many}
  - {send: "GET /?algorithm=sliding&limit=600", times: 601, expect: *many}
  # A limit of 0 has no wait.
  - send: GET /?algorithm=fixed&limit=0
    expect: {status: 429, headers: {retry-after: null}, json: {retryAfterMs: null}}
