# A key's record is looked up once, and refreshed without making callers wait.
policy:
  name: lookup
  attributes: {key: bearer, org: "directory:account.org"}
  directory:
    key: key
    entries:
      "sha256:a3f13d9ee0328f3b97cbfc8b95415e8bc9aab93b67d0a5002fff62b333eef2b6": {account: {org: listed}} # demo-ann-1
    lookup: {cluster: api, path: /v1/me, ttl: 60s, timeout: 10s}
  limits: [{name: org, per: org, limit: {from: "directory:quota", default: 10}, window: 1h}]
  headers: [{fields: {x-org: "<${org}>", x-remaining: "${remaining}"}}]
lookups:
  demo-ann-1: {body: {account: {org: other}}}
  one: {body: {account: {org: acme}, quota: 100}}
  two: {body: {account: {org: acme}, quota: 100}}
  revoked: {status: 401}
headers: {authorization: Bearer one}
steps:
  - send: GET /
    headers: {authorization: Bearer demo-ann-1}
    expect: {headers: {x-org: "<listed>"}, lookups: 0}
  - send: GET /
    times: 10
    expect: {status: 200, headers: {x-org: "<acme>", x-remaining: "90"}, lookups: 1}
  - send: GET /
    headers: {authorization: Bearer two}
    expect: {headers: {x-remaining: "89"}, lookups: 2}
  # Unknown keys go upstream on their address's allowance, and are remembered too.
  - send: GET /
    headers: {authorization: Bearer revoked}
    times: 2
    expect: {status: 200, forwarded: true, headers: {x-org: "<>", x-remaining: "8"}, lookups: 3}
  - send: GET /
    headers: {authorization: Bearer invented}
    expect: {headers: {x-remaining: "7"}, lookups: 4}
  - send: GET /
    headers: {authorization: null}
    expect: {headers: {x-remaining: "6"}, lookups: 4}
  # After the ttl, the old record serves until the new one has come.
  - lookups: {one: {body: {account: {org: zenith}}}}
  - wait: 61s
  - clusters: {api: held}
  - send: GET /
    expect: {status: 200, headers: {x-org: "<acme>"}}
  - clusters: {api: up}
  - wait: 1s
  - send: GET /
    expect: {headers: {x-org: "<zenith>", x-remaining: "9"}, lookups: 5}
