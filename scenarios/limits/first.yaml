# A first limit stays charged when a later one refuses, and is checked before any lookup.
policy:
  name: first
  attributes: {key: bearer}
  directory: {key: key, lookup: {cluster: api, path: /v1/me}}
  limits:
    - {name: key, per: key, limit: 1, window: 1m}
    - {name: address, per: ip, limit: 5, window: 1m, first: true}
  headers: [{limits: address, style: ratelimit}]
lookups: {ann: {body: {}}, bob: {body: {}}}
steps:
  # Preflights count against first limits alone.
  - send: OPTIONS /
    headers: &preflight {origin: "https://app.example.com", access-control-request-method: PUT}
    times: 2
    expect: {status: 200, headers: {ratelimit-remaining: "3"}}
  - send: GET /
    headers: {authorization: Bearer ann}
    times: 3
    expect: {statuses: {200: 1, 429: 2}, headers: {ratelimit-remaining: "0"}, json: {violated-policies: [key]}}
  - send: GET /
    headers: {authorization: Bearer bob}
    expect: {status: 429, json: {violated-policies: [address]}, lookups: 1}
  - {send: OPTIONS /, headers: *preflight, expect: {status: 429}}
  # With credentials or a body it is no preflight.
  - send: OPTIONS /
    from: 192.0.2.2
    headers: {origin: "https://app.example.com", access-control-request-method: PUT, authorization: Bearer ann}
    expect: {status: 429, json: {violated-policies: [key]}}
  - {send: OPTIONS /, from: 192.0.2.2, headers: *preflight, body: "{}", times: 2, expect: {statuses: {200: 1, 429: 1}}}
