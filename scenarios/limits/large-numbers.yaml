# Arithmetic is exact up to the largest limit.
policy:
  name: large-numbers
  operations: [{name: transfer, match: /, cost: {points: {from: "query:bytes"}}}]
  limits: [{name: bytes, limit: 999999999999999, window: 30d, algorithm: bucket}]
  headers: [{style: ratelimit}]
steps:
  - {send: "GET /?bytes=999999999999998", expect: {status: 200, headers: {ratelimit-remaining: "1"}}}
  - {send: "GET /?bytes=2", expect: {status: 429, json: {retryAfterMs: 1}}}
  - wait: 10d
  - {send: "GET /?bytes=333333333333335", expect: {status: 429}}
  - {send: "GET /?bytes=333333333333334", expect: {status: 200, headers: {ratelimit-remaining: "0"}}}
