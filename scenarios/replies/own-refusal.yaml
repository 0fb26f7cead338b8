# A limit's refusal overrides the policy's field by field. The policy's body shapes every reply.
policy:
  name: own-refusal
  operations: [{name: a, match: /a}, {name: b, match: /b}, {name: upload, match: /upload, guards: [{check: request_bytes, max: 1}]}]
  limits:
    - {name: a, per: ip, limit: 1, window: 1m, when: {operation: a}}
    - {name: b, per: ip, limit: 1, window: 1m, when: {operation: b}, refusal: {status: 402, code: PAY, retry_after: false}}
  refusal:
    status: 503
    code: SLOW_DOWN
    title: Slow down
    type: https://example.com/${code}
    headers: {content-type: application/json, cache-control: private, x-error: "${code}"}
    body: {status: "${status}", type: "${type}", title: "${title}", wait: "${retry_after}", max: "${max}"}
steps:
  - send: GET /a
    times: 2
    expect:
      statuses: {200: 1, 503: 1}
      headers: {content-type: application/json, cache-control: private, x-error: SLOW_DOWN, retry-after: "60"}
      json: {status: 503, type: "https://example.com/SLOW_DOWN", title: Slow down, wait: 60, max: null}
  - send: GET /b
    times: 2
    expect:
      statuses: {200: 1, 402: 1}
      headers: {x-error: PAY, retry-after: null}
      json: {status: 402, type: "https://example.com/PAY", title: Slow down}
  - send: POST /upload
    size: 2
    expect:
      status: 413
      headers: {content-type: application/json, x-error: PAYLOAD_TOO_LARGE}
      json: {status: 413, type: "https://example.com/PAYLOAD_TOO_LARGE", wait: null, max: 1}
