# Each variable's value, and a caller's text staying text wherever it lands.
policy:
  name: templates
  attributes: {team: {from: "query:team", secret: false}}
  operations: [{name: json, match: /json, cost: 4}, {name: page, match: /page}]
  limits:
    - name: points
      per: ip
      limit: 3
      burst: 6
      window: 1m
      algorithm: fixed
      when: {operation: json}
      refusal:
        detail: ${team} must wait
        headers: {x-team: "<${team}>"}
        body:
          texts: ["${path}", "${operation}", "${limit_name}", "${reset_iso}", "${detail}", "${limit} a minute"]
          counts: ["${cost}", "${limit}", "${burst}", "${window}", "${used}", "${remaining}"]
          times: ["${reset}", "${reset_epoch}", "${reset_epoch_ms}", "${retry_after}", "${retry_after_ms}"]
    - name: page
      limit: 0
      window: 1m
      when: {operation: page}
      refusal: {headers: {content-type: text/html}, body: "<p>Not now, ${team}.</p>"}
steps:
  - wait: 250ms
  - send: GET /json?team=%22a%5C%0D%0Ax:%20$%7Bcode%7D
    times: 2
    expect:
      statuses: {200: 1, 429: 1}
      headers: {x-team: '<"a\  x: ${code}>', x: null}
      json:
        texts: [/json, json, points, "2027-01-01T00:01:00Z", "\"a\\\r\nx: ${code} must wait", 3 a minute]
        counts: [4, 3, 6, 60, 4, 2]
        times: [60, 1798761660, 1798761660000, 60, 59750]
  - send: GET /page?team=%3Cscript%3E%26
    expect: {status: 429, headers: {content-type: text/html}, body: "<p>Not now, &lt;script&gt;&amp;.</p>"}
