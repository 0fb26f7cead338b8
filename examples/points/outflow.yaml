# A key may read 10,000 records an hour. A page whose records cannot be counted is taken for 100.
policy: policy.json
headers: {authorization: Bearer demo-ann-1}
steps:
  - send: GET /v1/contacts
    times: 99
    upstream: {body: "id,name\n"}
    expect: {status: 200}
  - send: GET /v1/contacts/7
    times: 99
    expect: {status: 200, headers: {ratelimit: '"outflow";r=1;t=3600'}}
  # The page that crosses the line arrives whole.
  - send: GET /v1/contacts
    upstream: {body: {data: [{}, {}, {}]}}
    expect: {status: 200, json: {data.#: 3}}
  - send: GET /v1/contacts/7
    expect: {status: 429, headers: {retry-after: "3600"}, json: {code: QUOTA_EXHAUSTED}}
  - send: GET /v1/contacts/count
    expect: {status: 200}
