# Counts belong to a limit's name, and outlast changes to its place and numbers.
policy:
  name: reload
  limits: [{name: hour, per: ip, limit: 5, window: 1h}]
steps:
  - {send: GET /, times: 5, expect: {status: 200}}
  - reload:
      name: reload
      limits: [{name: new, per: ip, limit: 100, window: 1m}, {name: hour, per: ip, limit: 5, window: 1h}]
  - {send: GET /, expect: {status: 429}}
  - reload: {name: reload, memory_mb: 8, limits: [{name: hour, per: ip, limit: 8, window: 1h}]}
  - {send: GET /, times: 4, expect: {statuses: {200: 3, 429: 1}}}
  - reload: {name: reload, limits: [{name: hour, per: ip, limit: 2, window: 1h}]}
  - {send: GET /, expect: {status: 429, headers: {ratelimit: '"hour";r=0;t=3600'}}}
  # Another window, meter or algorithm starts afresh.
  - reload: {name: reload, limits: [{name: hour, per: ip, limit: 2, window: 2h}]}
  - &afresh {send: GET /, times: 3, expect: {statuses: {200: 2, 429: 1}}}
  - reload: {name: reload, limits: [{name: hour, per: ip, limit: 2, window: 2h, counts: requests}]}
  - *afresh
  - reload: {name: reload, limits: [{name: hour, per: ip, limit: 2, window: 2h, counts: requests, algorithm: bucket}]}
  - *afresh
