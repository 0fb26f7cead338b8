# Headers describe the limit that repeats of the request would exhaust first.
policy:
  name: tightest
  operations:
    - {name: heavy, match: /heavy, cost: {points: 30, writes: 1}}
    - {name: write, match: /write, cost: {writes: 1}}
    - {name: tie, match: /tie, cost: {points: 0, ties: 1}}
  limits:
    - {name: points, per: ip, limit: 100, window: 1m}
    - {name: writes, per: ip, counts: writes, limit: 10, window: 1m}
    - {name: soon, per: ip, counts: ties, limit: 2, window: 1m}
    - {name: late, per: ip, counts: ties, limit: 2, window: 1h, refusal: {code: LATE}}
    - {name: also-late, per: ip, counts: ties, limit: 2, window: 1h}
steps:
  - send: GET /heavy
    expect: {headers: {ratelimit: '"points";r=70;t=60', ratelimit-policy: '"points";q=100;w=60, "writes";q=10;w=60'}}
  - {send: GET /write, expect: {headers: {ratelimit: '"writes";r=8;t=60'}}}
  # A tie goes to the limit that resets last, and after that to the order in the policy.
  - {send: GET /tie, times: 2, expect: {headers: {ratelimit: '"late";r=0;t=3600'}}}
  # Of several that refuse, the longest wait speaks.
  - send: GET /tie
    expect:
      status: 429
      headers: {retry-after: "3600", ratelimit: '"late";r=0;t=3600'}
      json: {code: LATE, violated-policies: [soon, late, also-late]}
