# A batch costs what its parts would.
policy: policy.json
headers: {authorization: Bearer demo-ann-1}
steps:
  - send: POST /v1/batch
    body:
      requests:
        - {method: GET, path: "/v1/contacts?q=smith"}
        - {method: POST, path: /v1/contacts, body: {name: Smith}}
        - &delete {method: DELETE, path: /v1/contacts/7}
    upstream: {body: {responses: [{body: {data: [{}, {}]}}, {body: {id: 8}}, {}]}}
    expect: {status: 200}
  - send: POST /v1/batch
    body: {requests: [*delete, *delete, *delete, *delete, *delete, *delete, *delete, *delete, *delete, *delete]}
    expect: {status: 429, forwarded: false, headers: {ratelimit: '"deletes";r=9;t=60'}}
  - send: GET /v1/rate_limit
    expect:
      json:
        limits.#(name=="key").used: 23
        limits.#(name=="writes").used: 2
        limits.#(name=="deletes").used: 1
        limits.#(name=="outflow").used: 2
