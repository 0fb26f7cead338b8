# A batch's response settles its parts' reserves. If it cannot be read, the parts cost what they would alone.
policy:
  name: batches
  operations:
    - {name: used, match: /used, cost: 0}
    - {name: job, match: /job, cost: {points: {from: "response_body:spent", reserve: 10, default: 20}}}
    - {name: batch, match: /batch, batch: {path: url, method: verb}, cost: {points: {from: "response_body:spent", reserve: 3, default: 5}}}
  limits:
    - {name: all, limit: 1000, window: 1m}
    - {name: jobs, limit: 1000, window: 1m, when: {operation: [job, used]}}
  headers:
    - {limits: all, fields: {x-all: "${used}"}}
    - {limits: jobs, fields: {x-jobs: "${used}"}}
steps:
  - send: POST /batch
    body: &two [{url: /job}, {url: " /job "}]
    upstream: {body: {spent: 7}}
    expect: {headers: {x-all: "23", x-jobs: "20"}}
  - {send: GET /used, expect: {headers: {x-all: "7", x-jobs: "7"}}}
  - {send: POST /batch, body: *two, upstream: {body: garbled}}
  - {send: GET /used, expect: {headers: {x-all: "52", x-jobs: "47"}}}
  - {send: POST /batch, body: *two, upstream: {status: 500}}
  - {send: GET /used, expect: {headers: {x-all: "52", x-jobs: "47"}}}
  # An upstream might find a path or a method in what is not a string.
  - {send: POST /batch, body: [{url: /other, verb: [DELETE]}], expect: {status: 400}}
