# A path that holds a secret is shown as its pattern.
policy:
  name: secret-in-path
  attributes: {token: {from: "path:token", secret: true}}
  operations: [{name: hook, match: "POST /hooks/{token}"}]
  limits: [{name: token, per: token, limit: 0, window: 1m}]
  refusal: {headers: {x-path: "${path}"}}
steps:
  - {send: POST /hooks/hunter2, expect: {status: 429, headers: {x-path: "/hooks/{token}"}, json: {instance: "/hooks/{token}"}}}
  - {send: GET /other, expect: {status: 429, json: {instance: /other}}}
