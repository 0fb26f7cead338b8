policy: policy.json
headers: {authorization: Bearer demo-ann-1}
steps:
  - send: GET /v1/api/messages
    upstream: {status: 500}
    expect: {status: 500, headers: {ratelimit-limit: "600", ratelimit-remaining: "599", ratelimit-reset: "60"}}
  - send: POST /mcp
    times: 599
    expect: {status: 200, headers: {ratelimit-remaining: "0"}}
  - wait: 37s
  - send: GET /v1/api/messages
    expect:
      status: 429
      forwarded: false
      headers: {ratelimit-limit: "600", ratelimit-remaining: "0", ratelimit-reset: "23", retry-after: "23", content-type: application/json}
      json: {error.code: resource_exhausted, error.message: Rate limit exceeded (600 requests/minute). Retry after 23s.}
  - send: GET /v1/api/messages
    headers: {authorization: Bearer demo-bob-1}
    expect: {status: 200, headers: {ratelimit-limit: "1200", ratelimit-remaining: "1199"}}
  # Invented keys, and no key at all, share their address's allowance.
  - send: GET /v1/api/messages
    headers: {authorization: Bearer invented-1}
    expect: {headers: {ratelimit-remaining: "599"}}
  - send: GET /v1/api/messages
    headers: {authorization: Bearer invented-2}
    expect: {headers: {ratelimit-remaining: "598"}}
  - send: GET /v1/api/messages
    headers: {authorization: null}
    expect: {headers: {ratelimit-remaining: "597"}}
  - wait: 23s
  - send: GET /v1/api/messages
    expect: {status: 200, headers: {ratelimit-remaining: "599", ratelimit-reset: "60"}}
