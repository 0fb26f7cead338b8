# Verified claims of each JSON type, in conditions.
policy:
  name: claims
  attributes:
    tier: {from: "jwt:tier", type: number}
  limits:
    - name: user
      per: "jwt:sub"
      limit: 1
      window: 1m
      overrides:
        - {when: {"jwt:roles": admin}, limit: 2}
        - {when: {"jwt:verified": "true"}, limit: 3}
        - {when: {tier: "2"}, limit: 4}
  headers: [{fields: {x-limit: "${limit}"}}]
steps:
  - {send: GET /, claims: {sub: a, roles: [reader], verified: false, tier: 1}, expect: {headers: {x-limit: "1"}}}
  - {send: GET /, claims: {sub: b, roles: [reader, admin]}, expect: {headers: {x-limit: "2"}}}
  - {send: GET /, claims: {sub: c, verified: true}, expect: {headers: {x-limit: "3"}}}
  - {send: GET /, claims: {sub: d, tier: 2}, expect: {headers: {x-limit: "4"}}}
