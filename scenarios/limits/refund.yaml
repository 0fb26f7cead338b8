# Some upstream statuses give the charge back, to the window that paid it.
policy:
  name: refund
  limits:
    - {name: fair, limit: 3, window: 1m, refund: [5xx, 304]}
    - {name: all, limit: 100, window: 1m}
  headers:
    - {limits: fair, fields: {x-fair: "${used}"}}
    - {limits: all, fields: {x-all: "${used}"}}
steps:
  - {send: GET /, upstream: {status: 503}, times: 5, expect: {status: 503, headers: {x-fair: "0", x-all: "5"}}}
  - {send: GET /, upstream: {status: 304, body: ""}, expect: {status: 304, headers: {x-fair: "0"}}}
  - {send: GET /, upstream: {status: 404}, expect: {headers: {x-fair: "1"}}}
  - {send: GET /, hold: gone}
  - abort: gone
  - {send: GET /, hold: late, upstream: {status: 500}}
  - {send: GET /, expect: {status: 429}}
  - wait: 1m
  - {send: GET /, times: 3, expect: {status: 200}}
  - {release: late, expect: {status: 500}}
  - {send: GET /, expect: {status: 429}}
