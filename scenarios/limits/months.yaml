# A month ends when the calendar says so.
policy:
  name: months
  limits: [{name: month, limit: 3, window: month, local: true}]
steps:
  - {send: GET /, times: 3, expect: {status: 200, headers: {ratelimit-policy: '"month";q=3;w=2678400'}}}
  - wait: 732h # noon on 31 January
  - {send: GET /, expect: &noon {status: 429, headers: {retry-after: "43200"}, json: {code: QUOTA_EXHAUSTED}}}
  - wait: 12h
  - {send: GET /, expect: {status: 200, headers: {ratelimit: '"month";r=2;t=2419200'}}}
  - wait: 303d # 1 December
  - {send: GET /, times: 3, expect: {status: 200}}
  - wait: 732h # noon on New Year's Eve
  - {send: GET /, expect: *noon}
  - wait: 12h
  - {send: GET /, expect: {status: 200}}
  - wait: 31d # 1 February 2028
  - {send: GET /, times: 3, expect: {status: 200}}
  - wait: 684h # noon on 29 February
  - {send: GET /, expect: *noon}
  - wait: 12h
  - {send: GET /, expect: {status: 200}}
