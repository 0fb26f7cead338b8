# A URL-encoded body names the caller and the price.
policy:
  name: forms
  attributes: {user: {from: "form:user", lowercase: true}}
  operations: [{name: print, match: POST /print, cost: {points: {from: "form:copies", default: 1}}}]
  limits: [{name: user, per: user, limit: 10, window: 1m, when: {operation: print}}]
headers: {content-type: application/x-www-form-urlencoded}
steps:
  - {send: POST /print, body: "user=Ann+Lee&copies=2", expect: {headers: {ratelimit: '"user";r=8;t=60'}}}
  - {send: POST /print, chunks: ["us%65r=ann%2", "0lee"], expect: {headers: {ratelimit: '"user";r=7;t=60'}}}
  - {send: POST /print, body: "copies=1&user=ann+lee&copies=4", expect: {headers: {ratelimit: '"user";r=3;t=60'}}}
  - {send: POST /print, body: "user=ann+lee&copies=4", expect: {status: 429, forwarded: false}}
  - {send: POST /print, body: "user=bob&copies=4", expect: {status: 200, received: {body: "user=bob&copies=4"}}}
  - {send: POST /print, body: "user=bob&user=ann+lee", expect: {status: 400, json: {code: AMBIGUOUS_CREDENTIALS}}}
  # The same fields in another encoding cannot be read, so they are not let through.
  - send: POST /print
    headers: {content-type: multipart/form-data; boundary=x}
    body: "--x\r\nContent-Disposition: form-data; name=\"copies\"\r\n\r\n9\r\n--x--\r\n"
    expect: {status: 415, forwarded: false}
