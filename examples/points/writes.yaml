# Writes and deletes have allowances of their own, and reading goes on when those are spent.
policy: policy.json
headers: {authorization: Bearer demo-ann-1}
steps:
  - send: DELETE /v1/contacts/7
    times: 11
    expect: {statuses: {200: 10, 429: 1}, headers: {ratelimit: '"deletes";r=0;t=60'}}
  - send: POST /v1/contacts
    times: 51
    expect: {statuses: {200: 50, 429: 1}, headers: {ratelimit: '"writes";r=0;t=60'}}
  - send: GET /v1/me
    expect: {status: 200, headers: {ratelimit: '"key";r=249;t=60'}}
  # The key gets 300 points back each minute, and not the whole burst.
  - wait: 1m
  - send: GET /v1/me
    expect: {headers: {ratelimit: '"key";r=548;t=60'}}
