# Prices, limits, guards and clamps treat each part of a batch as if it had come alone.
policy:
  name: batches
  operations:
    - {name: batch, match: POST /batch, batch: {items: calls, method: verb, path: url, body: data}}
    - {name: paid-batch, match: POST /paid-batch, batch: {items: calls, method: verb, path: url}, cost: 100}
    - {name: delete, match: "DELETE /items/{id}", cost: 10}
    - name: list
      match: GET /items
      cost: {points: {from: "query:limit"}}
      clamps: [{field: "query:limit", max: 20, default: 5}]
    - name: tag
      match: POST /tags
      cost: {points: {from: "body:tags.#"}}
      guards: [{check: "body:tags.#", max: 3}]
      clamps: [{field: "body:ttl", max: 60}]
  limits:
    - {name: points, limit: 1000, window: 1m}
    - {name: requests, counts: requests, limit: 1000, window: 1m}
    - {name: deletes, limit: 30, window: 1m, when: {operation: delete}}
  headers:
    - {limits: points, fields: {x-points: "${used}"}}
    - {limits: requests, fields: {x-requests: "${used}"}}
    - {limits: deletes, fields: {x-deletes: "${used}"}}
steps:
  - send: POST /batch
    body: {calls: [&delete {verb: DELETE, url: /items/1}, {verb: delete, url: "//Items/x/../2?"}, {verb: GET, url: /other}]}
    expect: {status: 200, headers: {x-points: "21", x-requests: "1", x-deletes: "20"}}
  - send: POST /batch
    body: {calls: [*delete, *delete]}
    expect: {status: 429, forwarded: false, json: {violated-policies: [deletes]}}
  - send: POST /batch
    body: {calls: []}
    expect: {status: 200, headers: {x-points: "22", x-requests: "2", x-deletes: null}}
  - send: POST /paid-batch
    body: {calls: [*delete]}
    expect: {status: 200, headers: {x-points: "132", x-deletes: "30"}}
  - send: POST /batch
    body: {calls: [{verb: GET, url: "/items?limit=500"}, {verb: GET, url: /items}, {verb: POST, url: /tags, data: {tags: [a, b], ttl: 999}}]}
    expect:
      status: 200
      headers: {x-points: "159"}
      received: {json: {calls.0.url: "/items?limit=20", calls.1.url: "/items?limit=5", calls.2.data: {tags: [a, b], ttl: 60}}}
  - send: POST /batch
    body: {calls: [{verb: POST, url: /tags, data: {tags: [a, b, c, d]}}]}
    expect: {status: 413, forwarded: false, json: {code: PAYLOAD_TOO_LARGE}}
  - send: POST /batch
    body: {calls: [{verb: POST, url: /batch, data: {calls: [*delete]}}]}
    expect: &invalid {status: 400, forwarded: false}
  - {send: POST /batch, body: {calls: [{verb: GET, Verb: DELETE, url: /items/1}]}, expect: *invalid}
  - {send: POST /batch, body: {calls: {first: *delete}}, expect: *invalid}
  # A part's URL may be absolute, or lack its first slash.
  - {send: POST /batch, body: {calls: [{verb: DELETE, url: "https://api.example.com/items/1"}]}, expect: {status: 429}}
  - {send: POST /batch, body: {calls: [{verb: DELETE, url: items/1}]}, expect: {status: 429}}
