# A request can wait for a lookup and then for its body. Those that wait together share the lookup.
policy:
  name: then-body
  attributes: {key: ["header:x-api-key", "query:key"], plan: "directory:plan"}
  directory: {key: key, lookup: {cluster: api, path: /v1/me, timeout: 10s}}
  operations:
    - name: free-search
      match: POST /search
      when: {plan: free}
      clamps: [{field: "body:size", max: 10}, {field: "query:depth", max: 1}]
      cost: {points: {from: "body:size"}}
    - {name: search, match: POST /search, cost: 2}
  limits: [{name: key, per: key, limit: 25, window: 1m}]
lookups: {ann: {body: {plan: free}}, bob: {body: {plan: pro}}, cy: {body: {plan: free}}}
steps:
  - send: POST /search?depth=9
    headers: {x-api-key: ann}
    chunks: ['{"size"', ": 5000}"]
    expect: {status: 200, headers: {ratelimit: '"key";r=15;t=60'}, received: {path: "/search?depth=1", json: {size: 10}}}
  - send: POST /search?depth=9&key=bob
    body: {size: 5000}
    expect: {status: 200, headers: {ratelimit: '"key";r=23;t=60'}, received: {path: "/search?depth=9&key=bob", json: {size: 5000}}}
  - clusters: {api: held}
  - {send: POST /search, headers: {x-api-key: cy}, body: {size: 5000}, times: 20, hold: crowd}
  - clusters: {api: up}
  - {release: crowd, expect: {statuses: {200: 2, 429: 18}}}
