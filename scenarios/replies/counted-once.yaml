# A request counts even if its body never comes, and only once on each limit's counters.
policy:
  name: counted-once
  operations:
    - {name: import, match: /import, cost: {points: {from: "body:#"}}}
    - {name: batch, match: /batch, batch: {path: url}}
    - {name: item, match: "/items/{id}"}
  limits: [{name: item, per: "path:id", limit: 1, window: 1m, when: {operation: item}}]
steps:
  - {send: POST /import, body: [1], upstream: {early: true, status: 401}, expect: {status: 401, metrics: {admitted: 1}}}
  - {send: POST /batch, body: [{url: /items/1}, {url: /items/2}], times: 2, expect: {metrics: {limit.item.refused: 1}}}
