# Requests that are in flight together, on several workers, cannot slip past a new key's limit.
policy:
  name: in-parallel
  limits: [{name: key, per: bearer, limit: 20, window: 1h}]
steps:
  - {send: GET /, headers: {authorization: Bearer a}, times: 200, hold: a}
  - {send: GET /, headers: {authorization: Bearer b}, times: 200, hold: b}
  - {release: a, expect: {statuses: {200: 20, 429: 180}}}
  - {release: b, expect: {statuses: {200: 20, 429: 180}}}
