# A sliding window weighs the previous window by how much of it is still in view.
policy:
  name: sliding
  limits: [{name: all, limit: 10, window: 1m, algorithm: sliding}]
steps:
  - wait: 59s
  - {send: GET /, times: 10, expect: {status: 200}}
  # The ten weigh nine once a tenth of the next window has gone.
  - {send: GET /, expect: {status: 429, json: {retryAfterMs: 7000}}}
  - wait: 6999ms
  - {send: GET /, expect: {status: 429, json: {retryAfterMs: 1}}}
  - wait: 1ms
  - {send: GET /, expect: {status: 200}}
  - wait: 24s
  - {send: GET /, times: 5, expect: {statuses: {200: 4, 429: 1}}}
  - wait: 90s
  - {send: GET /, times: 11, expect: {statuses: {200: 10, 429: 1}}}
