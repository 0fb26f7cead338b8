# A fixed window refills at edges that are aligned to the epoch.
policy:
  name: fixed
  operations:
    - {name: plain, match: /plain}
    - {name: burst, match: /burst, cost: {points: {from: "query:price"}}}
    - {name: grace, match: /grace}
  limits:
    - {name: plain, limit: 3, window: 1m, when: {operation: plain}}
    - {name: burst, limit: 10, burst: 30, window: 1m, algorithm: fixed, when: {operation: burst}}
    - {name: grace, limit: 19, grace: 10, window: 1m, when: {operation: grace}}
  headers: [{style: ratelimit}]
steps:
  - {send: GET /plain, expect: {status: 200, headers: {ratelimit-remaining: "2", ratelimit-reset: "60"}}}
  - wait: 5s
  - {send: GET /plain, expect: {status: 200, headers: {ratelimit-remaining: "1", ratelimit-reset: "55"}}}
  - wait: 5s
  - {send: GET /plain, expect: {status: 200, headers: {ratelimit-remaining: "0", ratelimit-reset: "50"}}}
  - wait: 10s
  - {send: GET /plain, expect: {status: 429, headers: {ratelimit-remaining: "0", ratelimit-reset: "40"}}}
  - wait: 39999ms
  - {send: GET /plain, expect: {status: 429, headers: {retry-after: "1"}, json: {retryAfterMs: 1}}}
  - wait: 1ms
  - {send: GET /plain, expect: {status: 200, headers: {ratelimit-remaining: "2"}}}
  # With a burst, each edge gives back only the limit, so a wait may span several.
  - {send: "GET /burst?price=30", expect: {status: 200, headers: {ratelimit-limit: "10", ratelimit-remaining: "0"}}}
  - {send: "GET /burst?price=25", expect: {status: 429, headers: {retry-after: "180", ratelimit-reset: "180"}}}
  - wait: 179999ms
  - {send: "GET /burst?price=25", expect: {status: 429, headers: {ratelimit-remaining: "20"}}}
  - wait: 1ms
  - {send: "GET /burst?price=25", expect: {status: 200, headers: {ratelimit-remaining: "5"}}}
  # Grace is rounded down, and headers leave it out.
  - {send: GET /grace, times: 19, expect: {status: 200, headers: {ratelimit-limit: "19", ratelimit-remaining: "0"}}}
  - {send: GET /grace, expect: {status: 200, headers: {ratelimit-remaining: "0"}}}
  - {send: GET /grace, expect: {status: 429}}
