# A request that never reaches the upstream gets its reserve back, at whichever step it is refused.
policy:
  name: refused-body
  operations:
    - name: job
      match: /job
      cost: {points: {from: "response_body:spent", reserve: 40}, rows: {from: "body:rows"}}
      guards: [{check: "query:depth", max: 1}]
  limits:
    - {name: points, limit: 100, window: 1m}
    - {name: rows, counts: rows, limit: 5, window: 1m}
  headers: [{limits: points, fields: {x-used: "${used}"}}]
steps:
  - {send: "POST /job?depth=2", body: {}, expect: {status: 413, headers: {x-used: "0"}}}
  - {send: POST /job, body: "{", expect: {status: 400, headers: {x-used: "0"}}}
  - {send: POST /job, body: {rows: 6}, expect: {status: 413, headers: {x-used: "0"}}}
