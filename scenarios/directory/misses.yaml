# An address that keeps trying unknown keys gets no more lookups.
policy:
  name: misses
  attributes: {key: "header:x-api-key"}
  directory: {key: key, lookup: {cluster: api, path: /v1/me, max_misses: 2}}
  limits: [{name: key, per: key, limit: 100, window: 1m}]
lookups: {cached: {body: {}}, fresh: {body: {}}, later: {body: {}}, failing: {status: 500}}
steps:
  - {send: GET /, headers: {x-api-key: cached}, expect: {status: 200}}
  - {send: GET /, headers: {x-api-key: guess}, expect: {status: 200}}
  - {send: GET /, headers: {x-api-key: failing}, expect: {status: 200, lookups: 3}}
  - send: GET /
    headers: {x-api-key: fresh}
    expect: {status: 429, forwarded: false, headers: {retry-after: "60"}, lookups: 3}
  - {send: GET /, headers: {x-api-key: cached}, expect: {status: 200}}
  - {send: GET /, headers: {x-api-key: fresh}, from: 192.0.2.2, expect: {status: 200, lookups: 4}}
  - wait: 1m
  - {send: GET /, headers: {x-api-key: later}, expect: {status: 200, lookups: 5}}
