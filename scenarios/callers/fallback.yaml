# A request that lacks a limit's attribute is counted by its key, or else its address.
policy:
  name: fallback
  attributes: {key: bearer, org: "directory:org"}
  directory:
    key: key
    entries:
      "sha256:a3f13d9ee0328f3b97cbfc8b95415e8bc9aab93b67d0a5002fff62b333eef2b6": {org: 192.0.2.1} # demo-ann-1
      "sha256:90bf6b5dc6a29916e79da093849ffbed300c86aae33b829d004ee543b391de94": {} # demo-bob-1
  operations: [{name: pair, match: /pair}]
  limits:
    - {name: org, per: org, limit: 4, window: 1m, share: {per: key, percent: 50}, unless: {operation: pair}}
    - {name: pair, per: ["query:a", "query:b"], limit: 1, window: 1m, when: {operation: pair}}
steps:
  # Neither has a share, which would stop them at two.
  - send: GET /
    headers: {authorization: Bearer demo-bob-1}
    times: 4
    expect: {status: 200}
  - send: GET /
    headers: {authorization: Bearer invented}
    times: 4
    expect: {status: 200, metrics: {limit.org.by_fallback: 8}}
  - {send: GET /, headers: {authorization: Bearer demo-bob-1}, from: 192.0.2.2, expect: {status: 429}}
  - {send: GET /, headers: {authorization: Bearer invented-too}, expect: {status: 429}}
  - {send: GET /, expect: {status: 429}}
  - {send: GET /, headers: {authorization: Bearer demo-ann-1}, times: 3, expect: {statuses: {200: 2, 429: 1}}}
  # Several attributes make one caller, and do not run together.
  - {send: "GET /pair?a=x&b=yz", times: 2, expect: {statuses: {200: 1, 429: 1}}}
  - {send: "GET /pair?a=xy&b=z", expect: {status: 200}}
  - {send: "GET /pair?a=yz&b=x", expect: {status: 200}}
  - {send: "GET /pair?a=1", expect: {status: 200}}
  - {send: "GET /pair?a=2", expect: {status: 429}}
