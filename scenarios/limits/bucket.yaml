# A bucket refills continuously, and its wait is for the whole price.
policy:
  name: bucket
  operations:
    - {name: slow, match: /slow}
    - {name: fast, match: /fast, cost: {points: {from: "query:price"}}}
  limits:
    - {name: slow, limit: 1, window: 10s, algorithm: bucket, when: {operation: slow}}
    - {name: fast, limit: 5, window: 1s, burst: 50, when: {operation: fast}}
  headers: [{style: ietf}, {style: x-ratelimit}]
steps:
  - {send: GET /slow, expect: {status: 200, headers: {ratelimit: '"slow";r=0;t=10'}}}
  - wait: 400ms
  - {send: GET /slow, expect: {status: 429, headers: {retry-after: "10"}, json: {retryAfterMs: 9600}}}
  - wait: 9300ms
  - {send: GET /slow, expect: {status: 429, headers: {retry-after: "1"}}}
  - wait: 700ms
  - {send: GET /slow, expect: {status: 200}}
  # Reset is when the bucket is full. The draft's t is how long r takes to refill, so r/t can be kept up.
  - {send: "GET /fast?price=10", expect: {headers: {ratelimit: '"fast";r=40;t=8', x-ratelimit-reset: "2"}}}
  - {send: "GET /fast?price=40", expect: {headers: {ratelimit: '"fast";r=0;t=1', x-ratelimit-reset: "10"}}}
  - send: GET /fast?price=7
    expect:
      status: 429
      headers: {retry-after: "2", ratelimit: '"fast";r=0;t=2', x-ratelimit-reset: "2"}
      json: {retryAfterMs: 1400}
  - wait: 1399ms
  - {send: "GET /fast?price=7", expect: {status: 429, headers: {x-ratelimit-remaining: "6"}}}
  - wait: 1ms
  - {send: "GET /fast?price=7", expect: {status: 200}}
  - wait: 1h
  - {send: "GET /fast?price=1", expect: {headers: {x-ratelimit-remaining: "49"}}}
