# Only what a browser would send passes as a preflight, and the filter leaves it to the upstream.
policy:
  name: preflights
  operations: [{name: usage, match: /usage, respond: usage}]
  limits: [{name: user, per: "jwt:sub", limit: 1, window: 1m}]
headers: {origin: "https://app.example.com", access-control-request-method: GET}
steps:
  - {send: OPTIONS /usage, times: 2, expect: {status: 200, forwarded: true}}
  # The proxy has verified the token and removed it.
  - {send: OPTIONS /, claims: {sub: ann}, times: 2, expect: {statuses: {200: 1, 429: 1}}}
