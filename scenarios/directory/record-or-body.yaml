# A body that comes during the lookup is kept if the record may leave it to supply a value.
policy:
  name: record-or-body
  attributes: {rows: ["directory:rows", "body:rows"]}
  directory: {key: bearer, lookup: {cluster: api, path: /me}}
  operations: [{name: import, match: /import, cost: {points: {from: rows}}}]
  limits: [{name: all, limit: 100, window: 1m}]
lookups: {key-1: {body: {org: acme}}}
steps:
  - clusters: {api: held}
  - {send: POST /import, headers: {authorization: Bearer key-1}, body: {rows: 7}, hold: import}
  - clusters: {api: up}
  - {release: import, expect: {status: 200, headers: {ratelimit: '"all";r=93;t=60'}}}
