# Every style of header, on a success, an upstream's error and a refusal.
policy:
  name: header-styles
  limits:
    - {name: minute, per: ip, limit: 2, window: 1m}
    - {name: hour, per: ip, limit: 10, window: 1h}
    - {name: day, per: ip, limit: 50, window: day}
  headers:
    - {style: ietf, policies: day}
    - {style: ratelimit, limits: [hour, day]}
    - {style: x-ratelimit, reset: epoch}
    - {limits: day, fields: {X-Quota: "${used}/${limit} ${reset_epoch_ms}"}}
    - {to: upstream, fields: {x-left: "${remaining}"}}
steps:
  - wait: 500ms
  - send: GET /
    headers: {x-left: ["999", "999"]}
    upstream: {headers: {ratelimit-remaining: ["77", "78"], ratelimit: '"theirs";r=1'}}
    expect:
      headers:
        ratelimit-policy: '"minute";q=2;w=60, "day";q=50;w=86400'
        ratelimit: '"minute";r=1;t=60'
        ratelimit-limit: "10"
        ratelimit-remaining: "9"
        ratelimit-reset: "3600"
        x-ratelimit-limit: "2"
        x-ratelimit-remaining: "1"
        x-ratelimit-reset: "1798761660"
        x-quota: 1/50 1798848000000
        x-left: null
      received: {headers: {x-left: "1"}}
  - send: GET /
    upstream: {status: 502}
    expect: {status: 502, headers: {ratelimit: '"minute";r=0;t=60', ratelimit-remaining: "8"}}
  - send: GET /
    expect: {status: 429, headers: {ratelimit: '"minute";r=0;t=60', ratelimit-remaining: "8", x-ratelimit-reset: "1798761660"}}
  - reload: {name: header-styles, limits: [{name: minute, per: ip, limit: 2, window: 1m}], headers: []}
  - send: GET /
    expect: {status: 429, headers: {retry-after: "60", ratelimit: null, ratelimit-policy: null}}
