# The body can decide a surcharge, a limit, an override and the caller.
policy:
  name: conditions
  attributes: {tenant: "body:tenant.id"}
  operations: [{name: job, match: POST /jobs}]
  surcharges: [{match: POST /jobs, when: {"body:urgent": "true"}, cost: 9}]
  limits:
    - name: tenant
      per: tenant
      limit: 20
      window: 1m
      when: {operation: job}
      overrides: [{when: {tenant: "7"}, limit: 50}]
    - {name: gpu, counts: requests, limit: 1, window: 1m, when: {operation: job, "body:needs.0": gpu}}
steps:
  - {send: POST /jobs, body: {tenant: {id: a}, urgent: false}, expect: {headers: {ratelimit: '"tenant";r=19;t=60'}}}
  - {send: POST /jobs, body: {tenant: {id: a}, urgent: true}, expect: {headers: {ratelimit: '"tenant";r=9;t=60'}}}
  - {send: POST /jobs, body: '{"tenant": {"id": "\u0061"}}', expect: {headers: {ratelimit: '"tenant";r=8;t=60'}}}
  - {send: POST /jobs, body: {tenant: {id: 7}}, expect: {headers: {ratelimit: '"tenant";r=49;t=60'}}}
  - {send: POST /jobs, body: {tenant: {id: "7"}}, expect: {headers: {ratelimit: '"tenant";r=48;t=60'}}}
  - {send: POST /jobs, body: {needs: [gpu]}, times: 2, expect: {statuses: {200: 1, 429: 1}, json: {violated-policies: [gpu]}}}
  # A body that no condition needs is not read.
  - {send: POST /other, body: "{", expect: {status: 200}}
