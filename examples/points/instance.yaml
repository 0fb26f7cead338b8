# A proxy carries 1,000 requests at once, and does not tell callers so.
# A stand-in policy with only that limit lets one caller fill it.
policy:
  name: points
  limits: [{name: instance, concurrent: 1000, local: true}]
  ledger: {cluster: penstock-ledger}
headers: {authorization: Bearer demo-ann-1}
steps:
  - send: GET /v1/events
    times: 1000
    hold: crowd
  - reload: policy.json
  - send: GET /v1/me
    expect: {status: 429, headers: {retry-after: "1"}, json: {code: OVERLOADED}}
  - send: GET /v1/me
    node: 2
    expect: {status: 200}
  - release: crowd
  - send: GET /v1/me
    expect: {status: 200, headers: {ratelimit: '"key";r=598;t=60'}}
