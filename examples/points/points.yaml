policy: policy.json
headers: {authorization: Bearer demo-ann-1}
steps:
  - wait: 19s
  - send: GET /v1/contacts?q=smith # 2 + 5 points
    times: 84
    upstream: {body: {data: []}}
    expect:
      status: 200
      headers:
        ratelimit-policy: '"key";q=300;w=60, "org";q=3000;w=60'
        ratelimit: '"key";r=12;t=41'
  - send: GET /v1/contacts?limit=100
    times: 6
    upstream: {body: {data: []}}
    expect: {status: 200}
  - send: GET /v1/contacts?limit=100
    expect:
      status: 429
      forwarded: false
      headers:
        retry-after: "41"
        ratelimit: '"key";r=0;t=41'
        content-type: application/problem+json
        content-language: en
      json:
        type: https://developers.example.com/problems/RATE_LIMITED
        title: Too many requests
        status: 429
        detail: The limit of this key is reached.
        instance: /v1/contacts
        code: RATE_LIMITED
        retryAfterMs: 41000
  # Fifty refusals are tolerated; the next locks the key, and no other.
  - send: GET /v1/me
    times: 49
    expect: {status: 429, headers: {retry-after: "41"}}
  - send: GET /v1/me
    expect: {status: 429, headers: {retry-after: "300"}}
  - send: DELETE /v1/contacts/7
    headers: {authorization: Bearer demo-ann-2}
    expect:
      status: 200
      headers:
        ratelimit-policy: '"key";q=300;w=60, "org";q=3000;w=60, "deletes";q=10;w=60'
        ratelimit: '"deletes";r=9;t=41'
  - wait: 299s
  - send: GET /v1/me
    expect: {status: 429, headers: {retry-after: "1"}}
  - wait: 1s
  - send: GET /v1/me
    times: 6
    hold: six
  - send: GET /v1/me
    expect: {status: 429, headers: {retry-after: "1"}, json: {code: RATE_LIMITED}}
  - abort: six
  - send: GET /v1/me
    expect: {status: 200, headers: {ratelimit: '"key";r=593;t=41'}}
