# While a body's size leaves the operation open, it is kept for any that may read it, up to the bound.
policy:
  name: undecided-size
  operations:
    - {name: empty, match: /import, when: {request_bytes: "0"}}
    - {name: import, match: /import, cost: {points: {from: "body:#"}}}
    - {name: empty-bulk, match: /bulk, when: {request_bytes: "0"}}
    - {name: bulk, match: /bulk, guards: [{check: "body:#", max: 2}]}
  limits: [{name: all, limit: 100, window: 1m}]
  body: {max_request_bytes: 10}
steps:
  - {send: POST /import, chunks: ["[1,", "2]"], expect: {status: 200, headers: {ratelimit: '"all";r=98;t=60'}}}
  - {send: POST /import, chunks: ["[1,2,3,4,5,6,", "7]"], expect: {status: 413, forwarded: false}}
  - {send: POST /bulk, chunks: ["[1,", "2]"], expect: {status: 200, received: {body: "[1,2]"}}}
