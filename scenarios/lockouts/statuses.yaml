# With "on", the upstream's statuses are the strikes. Each lockout has its own conditions.
policy:
  name: statuses
  operations: [{name: account, match: /account}]
  limits: [{name: rate, per: ip, limit: 100, window: 1m}]
  lockout:
    - {name: guessing, per: basic, when: {operation: account}, on: [401, 403], after: 2, within: 1m, for: 10m}
    - {name: probing, per: ip, on: 404, after: 1, within: 1m, for: 1h, refusal: {status: 403, retry_after: false}}
headers: {authorization: Basic YW5uOm9uZQ==} # ann:one
steps:
  - {send: GET /other, upstream: {status: 401}, times: 5, expect: {status: 401}}
  - {send: GET /account, upstream: {status: 401}, times: 2, expect: {status: 401}}
  - {send: GET /account, upstream: {status: 403}, expect: {status: 403, forwarded: true}}
  - send: GET /account
    from: 192.0.2.2
    headers: {authorization: Basic YW5uOnR3bw==} # ann:two
    expect: {status: 429, forwarded: false, headers: {retry-after: "600"}}
  - {send: GET /other, expect: {status: 200}}
  - {send: GET /missing, upstream: {status: 404}, times: 2, expect: {status: 404}}
  - {send: GET /other, expect: {status: 403, forwarded: false, headers: {retry-after: null}, metrics: {locked: 2}}}
