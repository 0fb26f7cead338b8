# On one path, the body chooses the operation and the limits that go with it.
policy:
  name: json-rpc
  operations:
    - {name: trace, match: POST /rpc, when: {"body:method": "debug_*"}, cost: 40}
    - {name: logs, match: POST /rpc, when: {"body:method": getLogs}, cost: {points: {from: "body:params.#.blocks"}}}
    - {name: call, match: POST /rpc, cost: 2}
  limits:
    - {name: points, limit: 1000, window: 1m}
    - {name: traces, counts: requests, limit: 1, window: 1m, when: {operation: trace}}
  headers: [{limits: points, fields: {x-used: "${operation} ${used}"}}]
steps:
  - {send: POST /rpc, body: {method: balance}, expect: {headers: {x-used: call 2}}}
  - {send: POST /rpc, body: {method: debug_trace}, expect: {headers: {x-used: trace 42}}}
  - {send: POST /rpc, body: '{"method": "debug\u005ftrace"}', expect: {status: 429, json: {violated-policies: [traces]}}}
  - {send: POST /rpc, body: {method: getLogs, params: [{blocks: 10}, {}, {blocks: 5}]}, expect: {headers: {x-used: logs 57}}}
  # A list of calls costs their sum.
  - {send: POST /rpc, body: [{method: balance}, {method: getLogs, params: [{blocks: 10}]}], expect: {status: 200}}
  - {send: POST /rpc, body: [{method: balance}, {method: debug_trace}], expect: {status: 429, forwarded: false}}
  - {send: POST /rpc, body: {method: balance}, expect: {headers: {x-used: call 71}}}
  # No part of a sum can cancel another, and no key can shadow one.
  - {send: POST /rpc, body: {method: getLogs, params: [{blocks: 900}, {blocks: -899}]}, expect: {status: 400}}
  - {send: POST /rpc, body: {method: balance, Method: debug_trace}, expect: {status: 400, json: {code: INVALID_BODY}}}
