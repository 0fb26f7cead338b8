# A hidden limit is enforced, but its refusals carry only the wait.
policy:
  name: hidden
  operations: [{name: usage, match: /usage, respond: usage}]
  limits:
    - {name: published, per: ip, limit: 100, window: 1m}
    - {name: abuse, per: ip, limit: 2, window: 10s, hidden: true}
  refusal: {headers: {x-limit: "<${limit_name}${limit}${window}>"}}
steps:
  - send: GET /usage
    expect: {json: {limits.#.name: [published]}}
  - send: GET /
    expect: {headers: {ratelimit: '"published";r=98;t=60', ratelimit-policy: '"published";q=100;w=60'}}
  - send: GET /
    expect:
      status: 429
      headers: {retry-after: "10", ratelimit-policy: '"published";q=100;w=60', x-limit: "<>"}
      json: {retryAfterMs: 10000, violated-policies.0: null}
      log: {limit: abuse}
      metrics: {limit.abuse.refused: 1}
