# No spelling of a path makes it cheaper, and the upstream gets it as it was sent.
policy:
  name: spelling
  operations:
    - {name: export, match: GET /v1/export, cost: 50}
    - {name: render, match: "GET /v1/render/{name}", cost: 20}
    - {name: file, match: "GET /v1/files/{rest...}", cost: 2}
    - {name: free, match: "GET /v1/free/{name}", cost: 0}
    - {name: purge, match: /v1/cache, when: {method: DELETE}, cost: 30}
    - {name: batch, match: POST /v1/batch, batch: {method: method, path: path}}
  exempt: [{match: [/health, "/static/{rest...}"]}]
  limits: [{name: all, limit: 10000, window: 1m}]
  headers: [{fields: {x-cost: "${operation} ${cost}"}}]
steps:
  - {send: "GET /v1/export?to=/health", expect: &export {headers: {x-cost: export 50}}}
  - {send: GET /V1/Export, expect: *export}
  - {send: GET /v1/%65xp%6Frt, expect: *export}
  - {send: GET /v1/./export/., expect: *export}
  - {send: "GET /v1;a=b/export;jsessionid=1", expect: *export}
  - send: GET //v1///EXPORT/
    expect: {headers: {x-cost: export 50}, received: {path: //v1///EXPORT/}}
  - {send: POST /v1/batch, body: [{method: delete, path: /v1/cache}], expect: {headers: {x-cost: batch 30}}}
  # Where upstreams read a path differently, the dearer reading counts.
  - {send: GET /v1/files/../export, expect: *export}
  - {send: GET /v1/files/%2e%2E/export, expect: *export}
  - {send: "GET /v1/files/..;/export", expect: *export}
  - {send: GET /v1/files/..%2Fexport, expect: *export}
  - {send: GET /v1%2fexport, expect: *export}
  - {send: GET /v1//../export, expect: *export}
  - {send: GET /v1/render/..%2Ffiles%2Fa, expect: {headers: {x-cost: render 20}}}
  # An operation counts over none, however cheap.
  - {send: GET /v1/free/a%2Fb, expect: {headers: {x-cost: free 0}}}
  # A request is exempt only if it is by every reading.
  - {send: GET //Health/, expect: &exempt {headers: {x-cost: null}}}
  - {send: GET /static/a/../b, expect: *exempt}
  - {send: GET /static/../v1/export, expect: *export}
  - {send: GET /v1/files/../../health, expect: {headers: {x-cost: file 2}, metrics: {exempt: 2}}}
