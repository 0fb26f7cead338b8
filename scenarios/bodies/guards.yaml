# Guards refuse what is too large, and cut off a download that turns out to be.
policy:
  name: guards
  operations:
    - name: bulk
      match: POST /bulk
      guards: [{check: "body:ids.#", max: 2, refusal: {status: 422, code: TOO_MANY_IDS, detail: "At most ${max}."}}]
    - {name: page, match: GET /page, guards: [{check: "query:depth", max: 3}]}
    - {name: upload, match: POST /upload, guards: [{check: request_bytes, max: 10}]}
    - {name: download, match: /download, guards: [{check: response_bytes, max: 10}]}
    - {name: rows, match: GET /rows, guards: [{check: "response_header:x-rows", max: 10}]}
  limits: [{name: all, limit: 100, window: 1m}]
steps:
  - {send: POST /bulk, body: {ids: [1, 2]}, expect: {status: 200}}
  - send: POST /bulk
    body: {ids: [1, 2, 3]}
    expect:
      status: 422
      forwarded: false
      headers: {retry-after: null, ratelimit: '"all";r=98;t=60'}
      json: {status: 422, code: TOO_MANY_IDS, detail: At most 2.}
  - {send: "GET /page?depth=3", expect: {status: 200}}
  - {send: GET /page, expect: {status: 200}}
  - {send: "GET /page?depth=1&depth=4", expect: &large {status: 413, forwarded: false, json: {code: PAYLOAD_TOO_LARGE}}}
  - {send: POST /upload, size: 10, expect: {status: 200}}
  - {send: POST /upload, chunks: ["12345", "67890"], expect: {status: 200, received: {body: "1234567890"}}}
  - {send: POST /upload, size: 11, expect: *large}
  - {send: POST /upload, chunks: ["12345", "678901"], expect: *large}
  - {send: GET /download, upstream: {size: 10}, expect: {status: 200, size: 10}}
  - {send: GET /download, upstream: {chunks: ["12345", "67890"]}, expect: {status: 200, body: "1234567890"}}
  - {send: GET /download, upstream: {size: 11}, expect: {status: 413, json: {code: PAYLOAD_TOO_LARGE}}}
  - {send: GET /download, upstream: {chunks: ["12345", "678901"]}, expect: {cut: true}}
  - {send: GET /rows, upstream: {headers: {x-rows: "10"}}, expect: {status: 200}}
  - {send: GET /rows, upstream: {headers: {x-rows: "11"}}, expect: {status: 413}}
