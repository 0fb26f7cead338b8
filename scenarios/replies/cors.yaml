# The listed origins can read the filter's replies, and the limit headers on every response.
policy:
  name: cors
  limits: [{name: rate, per: ip, limit: 1, window: 1m}]
  cors: {origins: ["https://app.example.com"], credentials: true}
headers: {origin: "https://app.example.com"}
steps:
  - send: OPTIONS /
    headers: {access-control-request-method: PUT}
    times: 3
    expect: {status: 200, forwarded: true}
  # Who may read the upstream's responses is the upstream's business.
  - send: GET /
    upstream: {headers: {access-control-expose-headers: etag}}
    expect:
      status: 200
      headers: {access-control-allow-origin: null, access-control-expose-headers: "etag,ratelimit, ratelimit-policy, retry-after"}
  - send: GET /
    expect:
      status: 429
      headers:
        access-control-allow-origin: https://app.example.com
        access-control-allow-credentials: "true"
        access-control-expose-headers: ratelimit-policy, ratelimit, retry-after
        vary: origin
  - send: GET /
    headers: {origin: "https://app.example.com.example.org"}
    expect: {status: 429, headers: {access-control-allow-origin: null, access-control-allow-credentials: null}}
