# Each operation's price, seen in what is left of the key's 600 points.
policy: policy.json
headers: {authorization: Bearer demo-ann-1}
steps:
  - send: GET /v1/contacts/7
    expect: {headers: {ratelimit: '"key";r=599;t=60'}}
  - send: GET /v1/contacts
    upstream: {body: {data: [{}, {}, {}]}}
    expect: {headers: {ratelimit: '"key";r=597;t=60'}}
  - send: GET /v1/contacts/count
    expect: {headers: {ratelimit: '"key";r=595;t=60'}}
  - send: GET /v1/contacts/count?q=smith
    expect: {headers: {ratelimit: '"key";r=588;t=60'}}
  - send: GET /v1/operations/7
    expect: {headers: {ratelimit: '"key";r=587;t=60'}}
  - send: POST /v1/contacts
  - send: PATCH /v1/contacts/7
  - send: DELETE /v1/contacts/7
  - send: POST /v1/invoices/7/pay
  - send: POST /v1/exports
  - send: GET /v1/rate_limit
    expect:
      status: 200
      forwarded: false
      json:
        limits.#.name: [key, writes, concurrency, principal, org, org-share, deletes, daily-deletes, outflow]
        limits.#.used: [54, 5, 1, 54, 54, 54, 1, 1, 4]
