# The most specific pattern wins, though the least specific is written first.
policy:
  name: precedence
  operations:
    - {name: rest, match: "/v1/{rest...}"}
    - {name: collection, match: "/v1/{table}"}
    - {name: below, match: "/v1/{table}/{rest...}", when: {"query:deep": true}}
    - {name: any-method, match: "/v1/{table}/{id}"}
    - {name: read, match: "GET /v1/{table}/{id}"}
    - {name: write, match: "PUT,PATCH /v1/{table}/{id}"}
    - {name: export, match: "/v1/{table}/{id}.csv"}
    - {name: count, match: "GET /v1/{table}/count"}
    - {name: job, match: ["/v1/jobs/{id}", "POST /v1/{id}:cancel"]}
    - {name: fuzzy, match: /v1/search, when: {"query:fuzzy": true}}
    - {name: search, match: /v1/search, when: {"query:q": true}}
  limits: [{name: all, limit: 1000, window: 1m}]
  headers: [{fields: {x-operation: "<${operation}>"}}]
steps:
  - {send: GET /v1, expect: {headers: {x-operation: "<rest>"}}}
  - {send: GET /v1/a/b/c, expect: {headers: {x-operation: "<rest>"}}}
  - {send: "GET /v1/a/b/c?deep=1", expect: {headers: {x-operation: "<below>"}}}
  - {send: "GET /v1/a?deep=1", expect: {headers: {x-operation: "<collection>"}}}
  - {send: GET /v1/a/7, expect: {headers: {x-operation: "<read>"}}}
  - {send: HEAD /v1/a/7, expect: {headers: {x-operation: "<read>"}}}
  - {send: PATCH /v1/a/7, expect: {headers: {x-operation: "<write>"}}}
  - {send: DELETE /v1/a/7, expect: {headers: {x-operation: "<any-method>"}}}
  - {send: GET /v1/a/7.csv, expect: {headers: {x-operation: "<export>"}}}
  - {send: GET /v1/a/count, expect: {headers: {x-operation: "<count>"}}}
  - {send: GET /v1/jobs/count, expect: {headers: {x-operation: "<job>"}}}
  - {send: "POST /v1/7:cancel", expect: {headers: {x-operation: "<job>"}}}
  # Of equal patterns, the first whose conditions hold; of none, the next most specific.
  - {send: "GET /v1/search?q=a&fuzzy=1", expect: {headers: {x-operation: "<fuzzy>"}}}
  - {send: "GET /v1/search?q=a", expect: {headers: {x-operation: "<search>"}}}
  - {send: GET /v1/search, expect: {headers: {x-operation: "<collection>"}}}
  - {send: GET /v10, expect: {headers: {x-operation: "<>"}, metrics: {unmatched: 1}}}
