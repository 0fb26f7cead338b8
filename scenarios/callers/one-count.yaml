# No spelling of a credential, and no lack of one, gets a fresh allowance.
policy:
  name: one-count
  operations: [{name: header, match: /header}, {name: bearer, match: /bearer}, {name: claim, match: /claim}]
  limits:
    - {name: header, per: "header:X-Api-Key", limit: 2, window: 1m, when: {operation: header}}
    - {name: bearer, per: bearer, limit: 2, window: 1m, when: {operation: bearer}}
    - {name: claim, per: "jwt:sub", limit: 1, window: 1m, when: {operation: claim}}
steps:
  - {send: GET /header, headers: {X-Api-Key: k}, expect: {status: 200}}
  - {send: GET /header, headers: {x-api-key: k}, expect: {status: 200}}
  - {send: GET /header, headers: {X-API-KEY: k}, expect: {status: 429}}
  - {send: GET /header, headers: {x-api-key: K}, expect: {status: 200}}

  - {send: GET /bearer, headers: {authorization: Bearer k}, expect: {status: 200}}
  - {send: GET /bearer, headers: {authorization: bearer k}, expect: {status: 200}}
  - {send: GET /bearer, headers: {authorization: "Bearer   k"}, expect: {status: 429}}

  # Without a key the address is counted, apart from a key that looks like it.
  - {send: GET /header, expect: {status: 200}}
  - {send: GET /header, headers: {x-api-key: ""}, expect: {status: 200}}
  - {send: GET /header, expect: {status: 429}}
  - {send: GET /header, from: 192.0.2.2, expect: {status: 200}}
  - {send: GET /header, headers: {x-api-key: 192.0.2.1}, expect: {status: 200}}

  # A token that the proxy has not verified names nobody. These say "ann" and "bob".
  - {send: GET /claim, headers: {authorization: Bearer e30.eyJzdWIiOiJhbm4ifQ.x}, expect: {status: 200}}
  - {send: GET /claim, headers: {authorization: Bearer e30.eyJzdWIiOiJib2IifQ.x}, expect: {status: 429}}
  - {send: GET /claim, claims: {sub: ann}, times: 2, expect: {statuses: {200: 1, 429: 1}}}
