# Guessing keys gets an address 60 answers a minute, and its refusals count toward its 120 calls.
policy: policy.json
steps:
  - send: GET /v1/tables
    headers: {x-api-key: guess-1}
    times: 60
    expect: {status: 200}
  - send: GET /v1/tables
    headers: {x-api-key: guess-2}
    times: 60
    expect: {status: 429, metrics: {limit.minute.refused: 60, limit.address.refused: 0}}
  - send: GET /v1/tables
    headers: {x-api-key: demo-ann-1}
    expect: {status: 429, metrics: {limit.address.refused: 1}}
  - send: GET /v1/usage
    headers: {x-api-key: demo-ann-1}
    from: 192.0.2.2
    expect:
      status: 200
      json:
        limits.#.name: [address, minute, hour, concurrency, reads, monthly]
        limits.#.remaining: [119, 59, 1999, 1, 1000, 9999]
