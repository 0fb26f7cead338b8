# Each limit is 0, so a 429 shows that its conditions held.
policy:
  name: conditions
  attributes: {key: "header:x-api-key", plan: "query:plan"}
  operations: [{name: present, match: /present}, {name: absent, match: /absent}]
  limits:
    - {name: present, limit: 0, window: 1m, when: {operation: present, key: true}}
    - {name: absent, limit: 0, window: 1m, when: {operation: absent, key: false}}
    - {name: one-of, limit: 0, window: 1m, when: {plan: [free, trial]}, unless: {method: GET, "header:x-staff": true}}
    - {name: wildcard, limit: 0, window: 1m, when: {key: "sk_test_*"}}
    - {name: range, limit: 0, window: 1m, when: {ip: [10.0.0.0/8, "2001:db8::7"]}}
    - name: fingerprint # of demo-ann-1
      limit: 0
      window: 1m
      when: {key: "sha256:a3f13d9ee0328f3b97cbfc8b95415e8bc9aab93b67d0a5002fff62b333eef2b6"}
steps:
  - {send: GET /present, headers: {x-api-key: k}, expect: {status: 429, json: {violated-policies: [present]}}}
  - {send: GET /present, headers: {x-api-key: ""}, expect: {status: 200}}
  - {send: GET /absent, expect: {status: 429, json: {violated-policies: [absent]}}}
  - {send: GET /absent, headers: {x-api-key: k}, expect: {status: 200}}
  - {send: "GET /?plan=trial", expect: {status: 429}}
  - {send: "GET /?plan=pro", expect: {status: 200}}
  # All of an unless must hold.
  - {send: "GET /?plan=free", headers: {x-staff: "1"}, expect: {status: 200}}
  - {send: "PUT /?plan=free", headers: {x-staff: "1"}, expect: {status: 429}}
  - {send: GET /, headers: {x-api-key: sk_test_1}, expect: {status: 429}}
  - {send: GET /, headers: {x-api-key: sk_live_1}, expect: {status: 200}}
  - {send: GET /, from: 10.200.0.1, expect: {status: 429}}
  - {send: GET /, from: 11.0.0.1, expect: {status: 200}}
  # A condition sees the whole address, though a count goes by its /64.
  - {send: GET /, from: "2001:db8::7", expect: {status: 429}}
  - {send: GET /, from: "2001:db8::8", expect: {status: 200}}
  - {send: GET /, headers: {x-api-key: demo-ann-1}, expect: {status: 429, json: {violated-policies: [fingerprint]}}}
  - send: GET /
    headers: {x-api-key: "sha256:a3f13d9ee0328f3b97cbfc8b95415e8bc9aab93b67d0a5002fff62b333eef2b6"}
    expect: {status: 200}
