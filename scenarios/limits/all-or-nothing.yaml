# A refusal drains no shared budget, in either order of the limits.
policy:
  name: all-or-nothing
  attributes: {key: "query:key", org: "query:org"}
  limits:
    - &key {name: key, per: key, limit: 4, window: 1m}
    - &org {name: org, per: org, limit: 10, window: 1m}
  headers: &headers [{limits: key, style: ratelimit}]
steps:
  - &a {send: "GET /?org=acme&key=a", times: 20, expect: {statuses: {200: 4, 429: 16}}}
  - &b {send: "GET /?org=acme&key=b", times: 4, expect: {status: 200}}
  - &c {send: "GET /?org=acme&key=c", times: 4, expect: {statuses: {200: 2, 429: 2}, headers: {ratelimit-remaining: "2"}}}
  - wait: 1m
  - reload:
      name: all-or-nothing
      attributes: {key: "query:key", org: "query:org"}
      limits: [*org, *key]
      headers: *headers
  - *a
  - *b
  - *c
