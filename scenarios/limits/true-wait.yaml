# After the wait that a refusal gives, every limit admits the request. A millisecond sooner, one does not.
policy:
  name: true-wait
  operations: [{name: call, match: /, cost: 3}]
  limits:
    - {name: fixed, per: ip, limit: 6, window: 10s}
    - {name: bucket, per: ip, limit: 7, window: 1m, algorithm: bucket}
    - {name: address, per: ip, counts: requests, limit: 5, window: 1m, first: true}
steps:
  - {send: GET /, times: 3, expect: {statuses: {200: 2, 429: 1}, headers: {retry-after: "18"}, json: {retryAfterMs: 17143}}}
  - wait: 17142ms
  - {send: GET /, expect: {status: 429, json: {retryAfterMs: 1}}}
  - wait: 1ms
  - {send: GET /, expect: {status: 200}}
  # A refusal that uses up a first limit has to wait for that too.
  - {send: GET /, from: 192.0.2.2, times: 5, expect: {statuses: {200: 2, 429: 3}, json: {retryAfterMs: 42857}}}
  - wait: 42857ms
  - {send: GET /, from: 192.0.2.2, expect: {status: 200}}
