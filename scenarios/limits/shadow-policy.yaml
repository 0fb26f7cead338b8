# A shadow policy touches no request and no response.
policy:
  name: shadow-policy
  shadow: true
  operations:
    - {name: list, match: GET /list, clamps: [{field: "query:limit", max: 10}], cost: {rows: {from: "response_body:#", default: 1}}}
    - {name: query, match: POST /query, clamps: [{field: "body:size", max: 10}], guards: [{check: "body:ids.#", max: 1}]}
    - {name: download, match: /download, guards: [{check: response_bytes, max: 1}]}
    - {name: usage, match: /usage, respond: usage}
  limits:
    - {name: key, per: bearer, limit: 1, window: 1m}
    - {name: rows, per: bearer, counts: rows, limit: 100, window: 1m}
  headers: [{style: ietf}, {style: x-ratelimit, to: upstream}]
  cors: {origins: "https://app.example.com"}
steps:
  - send: GET /list?limit=500
    headers: {accept-encoding: gzip, origin: "https://app.example.com"}
    times: 3
    upstream: {headers: {ratelimit: '"theirs";r=1'}}
    expect:
      status: 200
      headers: {ratelimit: '"theirs";r=1', ratelimit-policy: null, access-control-expose-headers: null}
      received: {path: "/list?limit=500", headers: {accept-encoding: gzip, x-ratelimit-limit: null}}
      metrics: {refused: 0, limit.key.would_refuse: 2}
  - send: POST /query
    body: '{"size":500,"ids":[1,2]}'
    expect: {status: 200, received: {body: '{"size":500,"ids":[1,2]}', headers: {content-length: "24"}}}
  - {send: POST /query, body: "{", expect: {status: 200, forwarded: true}}
  - {send: GET /, headers: {authorization: [Bearer a, Bearer b]}, expect: {status: 200, forwarded: true}}
  - {send: GET /download, upstream: {size: 100}, expect: {status: 200, size: 100}}
  - {send: GET /download, upstream: {size: 100, streamed: true}, expect: {status: 200, size: 100}}
  - {send: GET /usage, upstream: {body: theirs}, expect: {body: theirs}}
