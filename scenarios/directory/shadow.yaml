# A shadow policy makes no lookup that an enforced one would not, and reports the refusal.
policy:
  name: shadow
  shadow: true
  directory: {key: bearer, lookup: {cluster: api, path: /me, max_misses: 1}}
  limits: [{name: key, per: bearer, limit: 100, window: 1m}]
steps:
  - {send: GET /, headers: {authorization: Bearer one}, expect: {status: 200, lookups: 1}}
  - send: GET /
    headers: {authorization: Bearer two}
    expect: {status: 200, lookups: 1, log: {outcome: would_refuse, limit: directory-misses}}
