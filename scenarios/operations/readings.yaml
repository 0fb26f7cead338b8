# A path that upstreams read differently meets the guards, clamps, meters and limits of every reading.
policy:
  name: readings
  operations:
    - {name: files, match: "/files/{rest...}", cost: 5}
    - {name: list, match: /list, clamps: [{field: "query:limit", max: 10}], guards: [{check: "query:depth", max: 3}]}
    - {name: rows, match: /rows, clamps: [{field: "query:limit", max: 2}], cost: {points: {from: "query:limit"}}}
    - {name: write, match: /write, cost: {writes: 1}}
    - {name: login, match: /login}
    - {name: download, match: /download, guards: [{check: response_bytes, max: 10}]}
    - {name: chat, match: "/chat/{rest...}", cost: {tokens: {from: "response_body:tokens", default: 30}}}
    - {name: batch, match: /batch, batch: {path: url}}
    - {name: tenant, match: "/tenants/{id}/{rest...}"}
  limits:
    - {name: points, limit: 1000, window: 1m}
    - {name: writes, counts: writes, limit: 1, window: 1m}
    - {name: logins, counts: requests, limit: 1, window: 1m, when: {operation: login}}
    - {name: tokens, counts: tokens, limit: 100, window: 1m}
    - {name: tenant, per: "path:id", limit: 1, window: 1m, when: {operation: tenant}}
  headers: [{limits: points, fields: {x-points: "${used}"}}, {limits: tokens, fields: {x-tokens: "${used}"}}]
steps:
  - {send: "GET /files/../rows?limit=900", expect: {status: 200, headers: {x-points: "5"}}}
  - {send: POST /files/../chat, expect: {headers: {x-points: "10", x-tokens: "30"}}}
  - {send: POST /batch, body: [{url: /files/../chat}, {url: /files/../chat}], expect: {headers: {x-points: "20", x-tokens: "90"}}}
  - {send: "GET /files/../list?limit=900", expect: {status: 200, received: {path: "/files/../list?limit=10"}}}
  - {send: "GET /files/../list?depth=4", expect: {status: 413}}
  - {send: GET /files/../download, upstream: {size: 11}, expect: {status: 413}}
  - {send: POST /files/../write, times: 2, expect: {statuses: {200: 1, 429: 1}}}
  - {send: POST /files/../login, times: 2, expect: {statuses: {200: 1, 429: 1}}}
  # Readings of one operation can name different callers, and each is charged once.
  - {send: GET /tenants/acme/x, expect: {status: 200}}
  - {send: GET /tenants/invented/../acme/x, expect: {status: 429}}
  - {send: GET /tenants/acme/../invented/x, expect: {status: 429}}
  - {send: GET /tenants/acme/..%2Finvented%2Fx, expect: {status: 429}}
  - {send: GET /tenants/other/x/../y, expect: {status: 200}}
  - {send: POST /chat/a/../b, upstream: {body: {tokens: 3}}, expect: {status: 200}}
  - {send: GET /chat, upstream: {body: {tokens: 0}}, expect: {headers: {x-tokens: "93"}}}
