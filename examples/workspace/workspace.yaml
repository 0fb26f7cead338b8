policy: policy.json
headers: {x-api-key: demo-ann-1}
steps:
  - send: POST /v1/tables/orders/query
    body: {pageSize: 500}
    expect:
      status: 200
      headers: {x-ratelimit-limit: "1000", x-ratelimit-remaining: "999", x-ratelimit-reset: "1798765200000"}
      received: {json: {pageSize: 100}}
  - send: POST /v1/tables/orders/query
    body: {filter: open}
    expect: {received: {json: {filter: open, pageSize: 20}}}
  - send: POST /v1/tables/orders/records
    body: {total: 5}
    expect: {status: 200, headers: {x-ratelimit-limit: null, x-ratelimit-remaining: null, x-ratelimit-reset: null}}
  # The workspace's keys share two slots and sixty requests a minute, on every proxy.
  - send: GET /v1/tables/orders/records/1
    times: 2
    hold: two
  - send: GET /v1/tables/orders/records/1
    node: 2
    headers: {x-api-key: demo-ann-2}
    expect: {status: 429, headers: {retry-after: "1"}, json: {success: false, error.code: TOO_MANY_CONCURRENT_REQUESTS}}
  - release: two
  - send: POST /v1/tables/orders/records
    node: 2
    headers: {x-api-key: demo-ann-2}
    times: 55
    expect: {status: 200}
  - send: GET /v1/tables/orders/records/1
    expect:
      status: 429
      headers: {retry-after: "60", x-ratelimit-remaining: "996"}
      json: {error.code: RATE_LIMIT_EXCEEDED}
  - send: GET /v1/tables/orders/records/1
    headers: {x-api-key: demo-cy-1}
    expect: {status: 200}
