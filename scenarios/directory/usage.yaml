# Usage looks its caller up even if no limit on the call itself needs the record.
policy:
  name: usage
  attributes: {org: "directory:org"}
  directory: {key: bearer, lookup: {cluster: api, path: /me}}
  operations:
    - {name: usage, match: /usage, respond: usage}
    - {name: write, match: /write, cost: {writes: 1}}
  limits: [{name: writes, per: org, counts: writes, limit: 5, window: 1m}]
lookups: {key-1: {body: {org: acme}}}
steps:
  - {send: GET /usage, headers: {authorization: Bearer key-1}, expect: {json: {limits.0.name: writes, limits.0.remaining: 5}}}
