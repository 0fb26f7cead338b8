# Meters, surcharges and exemptions.
policy:
  name: costs
  operations:
    - {name: report, match: GET /report, cost: 7}
    - {name: write, match: POST /items, cost: {writes: 2}}
    - {name: free, match: GET /free, cost: 0}
  surcharges:
    - {when: {"query:q": true}, cost: 5}
    - {match: "POST /{rest...}", when: {"query:notify": true}, cost: {points: 10, writes: 1}}
  exempt: [{match: GET /health}, {when: {ip: 10.0.0.0/8}}]
  limits:
    - {name: points, limit: 1000, window: 1m}
    - {name: requests, counts: requests, limit: 7, window: 1m}
    - {name: writes, counts: writes, limit: 1000, window: 1m}
  headers:
    - {limits: points, fields: {x-points: "${used}"}}
    - {limits: requests, fields: {x-requests: "${used}"}}
    - {limits: writes, fields: {x-writes: "${used}"}}
steps:
  - {send: GET /report, expect: {headers: {x-points: "7", x-requests: "1", x-writes: null}}}
  - {send: POST /items, expect: {headers: {x-points: "8", x-requests: "2", x-writes: "2"}}}
  - {send: GET /free, expect: {headers: {x-points: "8", x-requests: "3"}}}
  - {send: GET /other, expect: {headers: {x-points: "9", x-requests: "4", x-writes: null}}}
  - {send: "GET /other?q=a&notify=1", expect: {headers: {x-points: "15", x-writes: null}}}
  - {send: "POST /items?q=a&notify=1", expect: {headers: {x-points: "31", x-writes: "5"}}}
  - {send: POST /health, expect: {headers: {x-requests: "7"}}}
  - {send: GET /report, expect: {status: 429}}
  # An exempt request is left wholly alone, and so is its response.
  - send: GET /health
    upstream: {headers: {x-points: theirs}}
    expect: {status: 200, headers: {x-points: theirs, x-requests: null}}
  - {send: GET /report, from: 10.1.2.3, expect: {status: 200, headers: {x-points: null}}}
