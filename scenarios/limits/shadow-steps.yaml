# A shadow limit neither hides a body's faults from an enforced one nor adds any.
policy:
  name: shadow-steps
  operations:
    - {name: login, match: /login}
    - {name: import, match: /import, cost: {rows: {from: "body:#"}}}
    - {name: watched, match: /watched}
  limits:
    - {name: trial, per: "body:user", limit: 9, window: 1m, when: {operation: [login, watched]}, shadow: true}
    - {name: user, per: "body:user", limit: 9, window: 1m, when: {operation: login}}
    - {name: imports, per: ip, limit: 1, window: 1m, when: {operation: import}, shadow: true}
  body: {max_request_bytes: 20}
steps:
  - {send: POST /login, body: "{", expect: {status: 400}}
  - {send: POST /login, size: 21, expect: {status: 413}}
  - {send: POST /watched, body: "{", expect: {status: 200}}
  - {send: POST /watched, body: {user: ann}, upstream: {early: true, body: early}, expect: {status: 200, body: early}}
  - {send: POST /import, body: [1], times: 3, expect: {status: 200, metrics: {limit.imports.would_refuse: 2}}}
