# A reserve is charged up front and settled from the response.
policy:
  name: reserve
  operations:
    - {name: used, match: /used, cost: 0}
    - name: job
      match: /job
      cost: {points: {from: "response_body:spent", default: 10, reserve: {from: "query:most"}}}
  limits: [{name: all, limit: 100, window: 1m}]
  headers: [{fields: {x-used: "${used}"}}]
steps:
  - {send: "GET /job?most=40", times: 2, hold: two, upstream: {body: {spent: 5}}}
  - {send: "GET /job?most=40", expect: {status: 429, headers: {x-used: "80"}}}
  - release: two
  - {send: GET /used, expect: {headers: {x-used: "10"}}}
  - {send: "GET /job?most=1", upstream: {body: {spent: 7}}}
  - {send: "GET /job?most=40", upstream: {status: 503}}
  - {send: GET /used, expect: {headers: {x-used: "17"}}}
  # Without a value, the larger of the reserve and the default is charged.
  - {send: "GET /job?most=30"}
  - {send: "GET /job?most=3"}
  - {send: GET /used, expect: {headers: {x-used: "57"}}}
  # An unused reserve returns to its own window, not to the present one.
  - {send: "GET /job?most=40", hold: late, upstream: {body: {spent: 0}}}
  - wait: 1m
  - {send: "GET /job?most=50", upstream: {body: {spent: 50}}}
  - release: late
  - {send: GET /used, expect: {headers: {x-used: "50"}}}
