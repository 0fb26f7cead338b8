# A gRPC client sees RESOURCE_EXHAUSTED and when to retry, and not an outage.
policy:
  name: grpc
  limits: [{name: rate, per: ip, limit: 1, window: 1m}]
  refusal: {detail: "Wait ${retry_after}s."}
headers: {content-type: application/grpc}
steps:
  - wait: 1500ms
  - send: POST /shop.Orders/Create
    expect: {status: 200, forwarded: true, headers: {ratelimit: '"rate";r=0;t=59'}}
  - send: POST /shop.Orders/Create
    expect: &refused
      status: 200
      forwarded: false
      headers: {grpc-status: "8", grpc-message: Wait 59s., grpc-retry-pushback-ms: "58500"}
  - send: POST /shop.Orders/Create
    headers: {content-type: application/grpc+proto}
    expect: *refused
