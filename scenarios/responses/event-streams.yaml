# In server-sent events, each source is read from the last event that has it.
policy:
  name: event-streams
  operations:
    - {name: used, match: /used, cost: 0}
    - {name: chat, match: /chat, cost: {points: {from: ["response_body:start.input", "response_body:usage.output"], default: 1000}}}
  limits: [{name: all, limit: 10000, window: 1m}]
  headers: [{fields: {x-used: "${used}"}}]
  body: {max_response_bytes: 100}
steps:
  - send: GET /chat
    upstream:
      headers: &events {content-type: "Text/Event-Stream; charset=utf-8"}
      chunks:
        - "event: start\r\ndata: {\"start\": {\"input\": 20}}\r"
        - "\n\r\n: keep-alive\n\ndata: {\"usage\": {\"output\": 1}}\n\nda"
        - "ta: {\"usage\":\ndata: {\"output\": 3"
        - "00}}\n\ndata: {\"usage\": {\"output\": null}}\n\ndata: [DONE]\n\n"
    expect: {status: 200}
  - {send: GET /used, expect: {headers: {x-used: "320"}}}
  - send: GET /chat
    upstream: {headers: *events, chunks: ["data: {\"usage\": {\"output\": 5}}"]}
    expect: {body: "data: {\"usage\": {\"output\": 5}}"}
  - {send: GET /used, expect: {headers: {x-used: "325"}}}
  # A stream that never says, or breaks off, costs the default.
  - {send: GET /chat, upstream: {headers: *events, chunks: ["data: {}\n\n"]}}
  - send: GET /chat
    upstream: {headers: *events, chunks: ["data: {\"start\": {\"input\": 20}}\n\n"], cut: true}
    expect: {cut: true}
  - {send: GET /used, expect: {headers: {x-used: "2325"}}}
