# A response's price is recorded even past the limit, and the next request is refused.
policy:
  name: overdraft
  attributes: {user: "header:x-user", org: "header:x-org"}
  operations:
    - name: call
      match: "/{limit}"
      cost: {points: {from: "query:price"}}
      when: {"query:price": true}
    - {name: metered, match: "/{limit}", cost: {points: {from: "response_header:x-cost", default: 1}}}
  limits:
    - {name: user, per: user, limit: 5000, window: 1h, when: {"path:limit": shared}}
    - {name: org, per: org, limit: 200, window: 1h, when: {"path:limit": shared}}
    - {name: fixed, limit: 100, window: 1h, when: {"path:limit": fixed}}
    - {name: bucket, limit: 100, window: 100s, algorithm: bucket, when: {"path:limit": bucket}}
headers: {x-user: ann, x-org: acme}
steps:
  # A loose limit does not hide a tight one.
  - send: GET /shared
    upstream: {headers: {x-cost: "150"}}
    times: 3
    expect: {statuses: {200: 2, 429: 1}, json: {violated-policies: [org]}}
  # A price that is known is enforced; one that is not is recorded.
  - {send: "GET /fixed?price=90", expect: {status: 200}}
  - {send: "GET /fixed?price=20", expect: {status: 429, headers: {ratelimit: '"fixed";r=10;t=3600'}}}
  - send: GET /fixed
    upstream: {headers: {x-cost: "501"}, body: whole}
    expect: {status: 200, body: whole, headers: {ratelimit: '"fixed";r=0;t=3600'}}
  - {send: "GET /fixed?price=1", expect: {status: 429}}
  # The overdraft ends with a fixed window.
  - wait: 1h
  - {send: "GET /fixed?price=100", expect: {status: 200}}
  # A bucket carries the debt, but no more than its burst.
  - {send: GET /bucket, upstream: {headers: {x-cost: "9000"}}, expect: {status: 200}}
  - {send: "GET /bucket?price=1", expect: {status: 429, json: {retryAfterMs: 101000}}}
  - wait: 101s
  - {send: "GET /bucket?price=1", expect: {status: 200}}
