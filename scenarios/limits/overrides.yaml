# The first override that fits replaces a limit's numbers, until its time.
policy:
  name: overrides
  attributes: {org: "query:org", plan: "query:plan"}
  limits:
    - name: org
      per: org
      limit: 10
      burst: 20
      window: 1m
      overrides:
        - {when: {org: launch}, until: "2027-01-01T01:00:00Z", limit: 1000, burst: 1001}
        - {when: {org: staff}, limit: unlimited}
        - {when: {org: banned}, limit: 0}
        - {when: {plan: pro}, limit: 100}
    - {name: slots, per: org, concurrent: 1, overrides: [{when: {plan: pro}, concurrent: 2}]}
  headers: [{fields: {x-limit: "${limit} ${burst}"}}]
steps:
  - {send: "GET /?org=a", expect: {headers: {x-limit: 10 20}}}
  - {send: "GET /?org=b&plan=pro", expect: {headers: {x-limit: 100 200}}}
  - {send: "GET /?org=launch&plan=pro", expect: {headers: {x-limit: 1000 1001}}}
  - {send: "GET /?org=staff", times: 30, expect: {status: 200, headers: {x-limit: null}}}
  - {send: "GET /?org=banned", expect: {status: 429, headers: {retry-after: null}}}
  - {send: "GET /?org=b&plan=pro", times: 3, hold: three}
  - {release: three, expect: {statuses: {200: 2, 429: 1}}}
  - wait: 1h
  - {send: "GET /?org=launch&plan=pro", expect: {headers: {x-limit: 100 200}}}
