# An address that tries a few passwords on many names is locked out of signing in, and nothing else.
policy: policy.json
steps:
  - {send: POST /login, body: {username: ann}, times: 5, upstream: {status: 401}, expect: {status: 401}}
  - {send: POST /login, body: {username: bob}, times: 5, upstream: {status: 401}, expect: {status: 401}}
  - {send: POST /login, body: {username: cy}, times: 5, upstream: {status: 401}, expect: {status: 401}}
  - {send: POST /login, body: {username: di}, times: 5, upstream: {status: 401}, expect: {status: 401}}
  - {send: POST /login, body: {username: ed}, upstream: {status: 401}, expect: {status: 401}}
  - send: POST /login
    body: {username: flo}
    expect: {status: 429, forwarded: false, headers: {retry-after: "3600"}}
  - send: GET /pricing
    expect: {status: 200}
  # Another address may sign in, 60 times a minute.
  - send: POST /login
    from: 192.0.2.2
    body: {username: ann}
    times: 61
    expect: {statuses: {200: 60, 429: 1}, headers: {retry-after: "60"}}
