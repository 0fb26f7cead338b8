# Without the ledger a proxy goes on from the last counts it knew, and hands in
# the usage later, once, to the window that it was spent in. A reload loses none.
start: 2027-01-01T23:59:00Z
policy: &policy
  name: outage-local
  limits:
    - {name: day, per: ip, limit: 5, window: day}
    - {name: month, per: ip, limit: 100, window: month}
  headers: [{fields: {day: "${used}"}, limits: day}, {fields: {month: "${used}"}, limits: month}]
  ledger: {cluster: ledger}
steps:
  - {send: GET /, times: 2}
  - clusters: {ledger: down}
  - {send: GET /, times: 4, expect: {statuses: {200: 3, 429: 1}, json: {code: QUOTA_EXHAUSTED}}}
  - reload: *policy
  - wait: 2m
  - {send: GET /, times: 2, expect: {status: 200, headers: {day: "2", month: "7"}}}
  - clusters: {ledger: up}
  - wait: 5s
  - wait: 5s
  - {send: GET /, node: 2, expect: {headers: {day: "3", month: "8"}}}
  - {send: GET /, expect: {headers: {day: "4", month: "9"}}}
