# Two keys are not no key.
policy:
  name: ambiguous-exemption
  attributes: {key: "header:x-api-key"}
  exempt: [{when: {key: false}}]
  limits: [{name: key, per: key, limit: 1, window: 1m}]
steps:
  - {send: GET /, times: 2, expect: {status: 200}}
  - {send: GET /, headers: {x-api-key: [ann, bob]}, expect: {status: 400, json: {code: AMBIGUOUS_CREDENTIALS}}}
