# No one key takes more than its share of an organization's limit, rounded up.
policy:
  name: share
  attributes: {key: "query:key", org: "query:org"}
  limits:
    - name: org
      per: org
      limit: 5
      window: 1m
      share: {per: key, percent: 50}
      overrides: [{when: {org: large}, limit: 20}]
steps:
  - send: GET /?org=acme&key=a
    times: 4
    expect:
      statuses: {200: 3, 429: 1}
      headers: {ratelimit: '"org-share";r=0;t=60', ratelimit-policy: '"org";q=5;w=60, "org-share";q=3;w=60'}
      metrics: {limit.org-share.refused: 1}
  - send: GET /?org=acme&key=b
    times: 3
    expect: {statuses: {200: 2, 429: 1}, json: {violated-policies: [org]}}
  - {send: "GET /?org=large&key=c", times: 11, expect: {statuses: {200: 10, 429: 1}}}
