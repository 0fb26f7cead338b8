# The wait allows for a limit that has room now, and will have none once its override ends.
policy:
  name: wait-past-an-override
  limits:
    - {name: minute, per: ip, limit: 2, window: 1m}
    - {name: hour, per: ip, limit: 2, window: 1h, overrides: [{until: "2027-01-01T00:00:30Z", limit: 100}]}
steps:
  - {send: GET /, times: 2, expect: {status: 200}}
  - {send: GET /, expect: {status: 429, headers: {retry-after: "3600"}}}
  - wait: 1h
  - {send: GET /, expect: {status: 200}}
