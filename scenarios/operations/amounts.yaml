# Prices read from the request.
policy:
  name: amounts
  operations:
    - {name: page, match: /page, cost: {points: {from: "query:size", times: 0.1, default: 3, max: 50}}}
    - {name: sum, match: "/sum/{n}", cost: {points: {from: ["path:n", "header:x-n", "query:n"]}}}
    - {name: plain, match: /plain, cost: {points: {from: "query:n"}}}
    - {name: upload, match: /upload, cost: {points: {from: request_bytes, times: 0.001}}}
  limits: [{name: all, limit: 1000, window: 1m}]
  headers: [{fields: {x-cost: "${cost}"}}]
steps:
  - {send: "GET /page?size=30", expect: {headers: {x-cost: "3"}}}
  - {send: "GET /page?size=31", expect: {headers: {x-cost: "4"}}}
  - {send: "GET /page?size=%34%30", expect: {headers: {x-cost: "4"}}}
  - {send: GET /page, expect: {headers: {x-cost: "3"}}}
  - {send: "GET /page?size=9999", expect: &most {status: 200, headers: {x-cost: "50"}}}
  - {send: "GET /page?size=99999999999999999999999", expect: *most}
  - {send: "GET /page?size=-1", expect: *most}
  - {send: "GET /page?size=all", expect: *most}
  - {send: "GET /page?size=NaN", expect: *most}
  # Sources are summed, and of one source's values the largest counts.
  - {send: "GET /sum/1?n=20&n=300&n=4", expect: {headers: {x-cost: "301"}}}
  - {send: GET /sum/1, headers: {x-n: ["2", "40"]}, expect: {headers: {x-cost: "41"}}}
  - {send: GET /plain, expect: {headers: {x-cost: "0"}}}
  - {send: "GET /plain?n=1.2", expect: {headers: {x-cost: "2"}}}
  - {send: "GET /plain?n=-5", expect: {status: 400, forwarded: false}}
  - {send: "GET /plain?n=1&n=many", expect: {status: 400, forwarded: false}}
  - {send: POST /upload, size: 2001, expect: {status: 200, headers: {x-cost: "3"}}}
  - {send: POST /upload, size: 4001, streamed: true, expect: {status: 200, headers: {x-cost: "5"}}}
  # No wait would make room for these.
  - send: GET /plain?n=1001
    expect: &never {status: 413, headers: {retry-after: null}, json: {code: COST_EXCEEDS_LIMIT, retryAfterMs: null}}
  - {send: "GET /sum/9223372036854775807?n=9223372036854775807", expect: *never}
