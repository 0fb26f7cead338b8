# A shadow limit counts as if enforcing, callers see nothing of it, and its counts carry over.
policy:
  name: shadow
  limits:
    - &current {name: current, per: ip, limit: 100, window: 1m}
    - {name: planned, per: ip, limit: 2, window: 1m, shadow: true}
steps:
  - send: GET /
    times: 5
    expect:
      status: 200
      headers: {ratelimit: '"current";r=95;t=60', ratelimit-policy: '"current";q=100;w=60'}
      log: {limit: planned}
      metrics: {admitted: 5, refused: 0, limit.planned.would_refuse: 3}
  - reload: {name: shadow, limits: [*current, {name: planned, per: ip, limit: 3, window: 1m}]}
  - {send: GET /, times: 2, expect: {statuses: {200: 1, 429: 1}}}
