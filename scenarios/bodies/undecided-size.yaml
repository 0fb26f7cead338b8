# A body that outgrows the bound is refused while its size still leaves the operation open.
policy:
  name: undecided-size
  operations:
    - {name: empty, match: /import, when: {request_bytes: "0"}}
    - {name: import, match: /import, cost: {points: {from: "body:#"}}}
  limits: [{name: all, limit: 100, window: 1m}]
  body: {max_request_bytes: 10}
steps:
  - {send: POST /import, chunks: ["[1,", "2]"], expect: {status: 200, headers: {ratelimit: '"all";r=98;t=60'}}}
  - {send: POST /import, chunks: ["[1,2,3,4,5,6,", "7]"], expect: {status: 413, forwarded: false}}
