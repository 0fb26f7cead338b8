# The limits that take hours to reach. Counts belong to a limit's name, so a stand-in
# policy spends most of each in one call, and then the real one takes over.
policy:
  name: workspace
  attributes: {key: "header:x-api-key", workspace: {from: "query:workspace", secret: false}}
  operations:
    - name: spend
      match: /spend
      cost: {points: {from: "query:points"}, reads: {from: "query:reads"}}
  limits:
    - {name: hour, per: workspace, limit: 2000, window: 1h, when: {"query:hour": true}}
    - {name: reads, per: key, counts: reads, limit: 1000, window: 1h}
    - {name: monthly, per: workspace, limit: 250000, window: month}
  ledger: {cluster: penstock-ledger}
headers: {x-api-key: demo-ann-1}
steps:
  - send: POST /spend?workspace=acme&points=1997&reads=999&hour=yes
  - send: POST /spend?workspace=acme&points=8998
  - send: POST /spend?workspace=zenith&points=11000
  - reload: policy.json
  # Reads are counted for each key, and the hour's requests for the workspace.
  - send: GET /v1/tables/orders/records/1
    times: 2
    expect: {statuses: {200: 1, 429: 1}, headers: {x-ratelimit-remaining: "0", retry-after: "3600"}}
  - send: GET /v1/tables/orders/records/1
    headers: {x-api-key: demo-ann-2}
    times: 3
    expect: {statuses: {200: 2, 429: 1}, headers: {x-ratelimit-remaining: "998", retry-after: "3600"}}
  # The starter plan's 10,000 calls have a grace of 1,000. The business plan has 250,000.
  - wait: 1h
  - send: GET /v1/tables
    times: 3
    expect: {statuses: {200: 2, 429: 1}, headers: {retry-after: null}, json: {error.code: MONTHLY_QUOTA_EXCEEDED}}
  - send: GET /v1/usage
    headers: {x-api-key: demo-cy-1}
    expect: {status: 200, json: {'limits.#(name=="monthly").remaining': 238999}}
  - wait: 743h
  - send: GET /v1/tables
    expect: {status: 200}
