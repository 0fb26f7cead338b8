# The limits that take many keys or many hours to reach. Counts belong to a limit's name,
# so a stand-in policy spends most of each in one call, and then the real one takes over.
policy:
  name: points
  attributes:
    key: bearer
    principal: {from: "query:principal", secret: false}
    org: {from: "query:org", secret: false}
  operations: [{name: spend, match: /spend, cost: {points: {from: "query:points"}, deletes: {from: "query:deletes"}}}]
  limits:
    - {name: principal, per: principal, limit: 1200, window: 1m, when: {principal: true}}
    - {name: org, per: org, limit: 3000, window: 1m, when: {org: true}}
    - {name: daily-deletes, per: key, counts: deletes, limit: 300, window: day}
  ledger: {cluster: penstock-ledger}
headers: {authorization: Bearer demo-ann-1}
steps:
  - send: POST /spend?principal=ann&points=1199&deletes=299
  - send: POST /spend?org=acme&points=2997
  - reload: policy.json
  # Ann's keys share her last point, and Bob gets the organization's last two.
  - send: GET /v1/me
    expect: {status: 200, headers: {ratelimit: '"principal";r=0;t=60'}}
  - send: GET /v1/me
    headers: {authorization: Bearer demo-ann-2}
    expect: {status: 429, headers: {ratelimit: '"principal";r=0;t=60'}}
  - send: GET /v1/me
    headers: {authorization: Bearer demo-bob-1}
    times: 3
    expect: {statuses: {200: 2, 429: 1}, headers: {ratelimit: '"org";r=0;t=60'}}
  - wait: 23h
  - send: DELETE /v1/contacts/7
    times: 2
    expect:
      statuses: {200: 1, 429: 1}
      headers: {retry-after: "3600"}
      json: {code: QUOTA_EXHAUSTED, detail: "Deleting is paused until 2027-01-02T00:00:00Z."}
  - wait: 1h
  - send: DELETE /v1/contacts/7
    expect: {status: 200}
