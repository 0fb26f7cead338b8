# Refunds, response amounts and a body's price reach the other proxies at once.
policy:
  name: settlements
  operations:
    - {name: list, match: GET /list, cost: {points: {from: "response_body:data.#", reserve: 5}}}
    - {name: bulk, match: POST /bulk, cost: {points: {from: "body:records.#"}}}
  limits:
    - {name: calls, per: ip, counts: requests, limit: 100, window: 1h}
    - {name: points, per: ip, limit: 10, window: 1h, refund: 5xx}
  headers: [{fields: {calls: "${remaining}"}, limits: calls}, {fields: {points: "${remaining}"}, limits: points}]
  ledger: {cluster: ledger}
steps:
  - {send: GET /, upstream: {status: 503}, expect: {headers: {points: "10"}}}
  - {send: GET /, node: 2, expect: {headers: {points: "9"}}}
  - {send: GET /list, upstream: {body: {data: [a, b]}}, expect: {headers: {points: "4"}}}
  - {send: GET /, node: 2, expect: {headers: {points: "6", calls: "96"}}}
  # The second step's refusal gives back what the first step paid.
  - {send: POST /bulk, body: {records: [1, 2, 3, 4, 5, 6, 7]}, expect: {status: 429}}
  - {send: POST /bulk, node: 2, body: {records: [1, 2, 3, 4, 5, 6]}, expect: {status: 200, headers: {points: "0", calls: "95"}}}
