# Prices read from the response. Each is seen in the next call to /used.
policy:
  name: amounts
  operations:
    - {name: used, match: /used, cost: 0}
    - {name: rows, match: /rows, cost: {points: {from: "response_body:data.#", default: 100}}}
    - {name: header, match: /header, cost: {points: {from: "response_header:X-Cost", default: 100}}}
    - {name: bytes, match: /bytes, cost: {points: {from: response_bytes, times: 0.01, default: 100}}}
  limits: [{name: all, limit: 10000, window: 1m}]
  headers: [{fields: {x-used: "${used}"}}]
  body: {max_response_bytes: 100}
steps:
  - send: GET /rows
    headers: {accept-encoding: "gzip, br"}
    upstream: {chunks: ['{"data": [1', ", 2, 3]}"]}
    expect: {body: '{"data": [1, 2, 3]}', headers: {x-used: "0"}, received: {headers: {accept-encoding: identity}}}
  - send: GET /used
    headers: {accept-encoding: gzip}
    expect: {headers: {x-used: "3"}, received: {headers: {accept-encoding: gzip}}}
  - {send: GET /rows, upstream: {body: {data: [1, 2]}, trailers: {x-checksum: "1"}}}
  - {send: GET /header, upstream: {headers: {x-cost: "5"}}, expect: {headers: {x-used: "10", x-cost: "5"}}}
  - {send: GET /bytes, upstream: {size: 1000}}
  - {send: GET /bytes, upstream: {size: 901, streamed: true}, expect: {size: 901}}
  - {send: GET /used, expect: {headers: {x-used: "30"}}}
  # An error costs what it reports, or nothing.
  - {send: GET /rows, upstream: {status: 500, body: Sorry}}
  - {send: GET /header, upstream: {status: 404}}
  - {send: GET /rows, upstream: {status: 500, body: {data: [1]}}}
  - {send: GET /used, expect: {headers: {x-used: "31"}}}
  # The default is charged when the value is absent, unreadable, too far in, cut short or never comes.
  - {send: GET /rows, upstream: {body: {other: []}}}
  - {send: GET /header, upstream: {headers: {x-cost: "-5"}}}
  - {send: GET /rows, upstream: {size: 101}, expect: {size: 101}}
  - {send: GET /rows, upstream: {chunks: ['{"data": [1, 2'], cut: true}, expect: {cut: true}}
  - {send: GET /rows, hold: gone}
  - abort: gone
  - {send: GET /used, expect: {headers: {x-used: "531"}}}
