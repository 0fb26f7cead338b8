# The limit covers the REST API and the MCP endpoint, however they are spelt, and nothing else.
policy: policy.json
headers: {authorization: Bearer demo-ann-1}
steps:
  - send: GET /docs
    expect: {status: 200, headers: {ratelimit-limit: null}}
  - send: GET //V1/%61pi/messages/
    expect: {headers: {ratelimit-remaining: "599"}}
  - send: POST /docs/../mcp
    expect: {headers: {ratelimit-remaining: "598"}}
  # Calls without a valid key are counted for each address.
  - send: GET /v1/api/messages
    headers: {authorization: null}
    times: 601
    expect: {statuses: {200: 600, 429: 1}, json: {error.code: resource_exhausted}}
  - send: GET /v1/api/messages
    headers: {authorization: null}
    from: 192.0.2.2
    expect: {status: 200, headers: {ratelimit-remaining: "599"}}
  - send: GET /v1/api/messages
    expect: {status: 200, headers: {ratelimit-remaining: "597"}}
