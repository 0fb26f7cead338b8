# Where a condition holds for only some of a source's values, the side that costs more is taken.
policy:
  name: repeated-values
  operations:
    - {name: preview, match: /render, when: {"query:mode": preview}, cost: 1}
    - {name: render, match: /render, cost: 10}
  surcharges: [{when: {"query:format": pdf}, cost: 100}]
  exempt: [{when: {"query:mode": ping}}]
  limits: [{name: all, limit: 1000, window: 1m, overrides: [{when: {"query:mode": test}, limit: unlimited}]}]
  headers: [{fields: {x-cost: "${cost}"}}]
steps:
  - {send: "GET /render?mode=preview&mode=preview", expect: {headers: {x-cost: "1"}}}
  - {send: "GET /render?mode=preview&mode=full", expect: &full {headers: {x-cost: "10"}}}
  - {send: "GET /render?mode=full&mode=preview", expect: *full}
  - {send: "GET /render?mode=ping&mode=full", expect: *full}
  - {send: "GET /render?mode=test&mode=full", expect: *full}
  - {send: "GET /render?format=png&format=pdf", expect: {headers: {x-cost: "110"}}}
