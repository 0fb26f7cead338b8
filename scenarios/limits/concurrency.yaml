# A slot is kept however long its request lasts, and freed however it ends.
policy:
  name: concurrency
  limits:
    - {name: rate, per: ip, limit: 100, window: 1h}
    - {name: slots, per: ip, concurrent: 2}
steps:
  - {send: GET /, hold: first}
  - {send: GET /, hold: second}
  - send: GET /
    expect:
      status: 429
      headers:
        retry-after: "1"
        ratelimit: '"slots";r=0;t=1'
        ratelimit-policy: '"rate";q=100;w=3600, "slots";q=2;qu="concurrent-requests"'
  - {send: GET /, from: 192.0.2.2, expect: {status: 200}}
  - wait: 10m
  - {send: GET /, expect: {status: 429}}
  - abort: first
  # One slot is enough for a client that takes turns, and it is not the tightest until it refuses.
  - {send: GET /, times: 20, expect: {status: 200, headers: {ratelimit: '"rate";r=78;t=3000'}}}
  - {send: GET /, upstream: {status: 503}, expect: {status: 503}}
  - {send: GET /, upstream: {chunks: [part], cut: true}, expect: {cut: true}}
  - {send: GET /, upstream: {body: whole, trailers: {x-checksum: "1"}}, expect: {status: 200}}
  - {send: GET /, hold: third}
  - {send: GET /, expect: {status: 429}}
  - {release: second, expect: {status: 200}}
  - {release: third, expect: {status: 200}}
