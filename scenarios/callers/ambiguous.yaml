# Two different credentials are refused, since the upstream might believe either.
policy:
  name: ambiguous
  attributes:
    key: [bearer, "header:x-api-key", "query:key", "cookie:key"]
    trace: "header:x-trace"
  limits: [{name: key, per: key, limit: 100, window: 1m, unless: {trace: internal}}]
steps:
  - send: GET /
    headers: {x-api-key: [a, b]}
    expect: &refused {status: 400, forwarded: false, headers: {retry-after: null}, json: {code: AMBIGUOUS_CREDENTIALS}}
  - {send: GET /, headers: {x-api-key: "a, b"}, expect: *refused}
  - {send: GET /, headers: {authorization: [Bearer a, Bearer b]}, expect: *refused}
  - {send: GET /, headers: {authorization: Bearer a, x-api-key: b}, expect: *refused}
  - {send: "GET /?key=a&k%65y=b", expect: *refused}
  - {send: GET /, headers: {cookie: "key=a; key=b"}, expect: *refused}
  # The same value twice is one value, and an attribute that nothing counts by may differ.
  - send: GET /?key=c
    headers: {authorization: Bearer c, x-api-key: [c, c], x-trace: [one, two]}
    expect: {status: 200, headers: {ratelimit: '"key";r=99;t=60'}}
  - send: GET /
    headers: {x-api-key: "c,c"}
    expect: {status: 200, headers: {ratelimit: '"key";r=98;t=60'}}
