# A call reserves its max_tokens, and pays for the tokens that the answer reports.
policy: policy.json
headers: {authorization: Bearer demo-ann-1}
steps:
  - send: POST /v1/chat/completions
    body: {max_tokens: 4000}
    upstream: {body: {usage: {prompt_tokens: 100, completion_tokens: 300}}}
    expect: {status: 200, headers: {x-ratelimit-remaining-requests: "59", x-ratelimit-limit-tokens: "12000"}}
  # A streamed answer reports its usage near the end. Without max_tokens, a call gets and reserves 1,000.
  - send: POST /v1/chat/completions
    body: {stream: true, stream_options: {include_usage: true}}
    upstream:
      headers: {content-type: text/event-stream}
      chunks:
        - "data: {\"choices\": [{\"delta\": {\"content\": \"Hello\"}}], \"usage\": null}\n\n"
        - "data: {\"choices\": [], \"usage\": {\"prompt_tokens\": 50, \"completion_tokens\": 150}}\n\n"
        - "data: [DONE]\n\n"
    expect: {status: 200, headers: {x-ratelimit-remaining-tokens: "10600"}, received: {json: {max_tokens: 1000}}}
  - send: GET /v1/usage
    expect: {json: {limits.1.name: tokens, limits.1.remaining: 11400}}
  # Calls in flight cannot outrun the limit: 3,400 tokens are left, and 200 more come each second.
  - send: POST /v1/chat/completions
    body: {max_tokens: 100000}
    upstream: {body: {usage: {prompt_tokens: 100, completion_tokens: 300}}}
    hold: long
  - send: POST /v1/chat/completions
    body: {max_tokens: 4000}
    expect:
      status: 429
      forwarded: false
      json: {error.type: tokens, error.message: The limit on tokens is reached. Try again in 3s.}
  - release: long
    expect: {status: 200, received: {json: {max_tokens: 8000}}}
  # A failed call costs no tokens. A client that leaves pays what it reserved.
  - send: POST /v1/chat/completions
    body: {max_tokens: 4000}
    upstream: {status: 500}
  - send: POST /v1/chat/completions
    body: {max_tokens: 2000}
    hold: impatient
  - abort: impatient
  - send: GET /v1/usage
    expect: {json: {limits.1.remaining: 9000}}
  # Requests come back at one a second.
  - wait: 1m
  - send: GET /v1/models
    times: 61
    expect: {statuses: {200: 60, 429: 1}, headers: {retry-after: "1"}, json: {error.type: requests}}
