# The page size is clamped, and bulk calls, uploads and downloads are guarded.
policy: policy.json
headers: {x-api-key: demo-ann-1}
steps:
  - send: POST /v1/tables/orders/query
    body: {pageSize: 0}
    expect: {status: 200, received: {json: {pageSize: 1}}}
  - send: POST /v1/tables/orders/query
    body: {pageSize: 100}
    expect: {status: 200, received: {json: {pageSize: 100}}}
  - send: POST /v1/tables/orders/query
    body: {pageSize: all}
    expect: {status: 200, received: {json: {pageSize: 20}}}

  - send: POST /v1/tables/orders/bulk/delete
    chunks: ['{"records": [', &twenty-five "1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1", ",", *twenty-five, ",", *twenty-five, ",", *twenty-five, "]}"]
    expect: {status: 200, received: {json: {records.#: 100}}}
  - send: POST /v1/tables/orders/bulk/delete
    chunks: ['{"records": [', *twenty-five, ",", *twenty-five, ",", *twenty-five, ",", *twenty-five, ",101]}"]
    expect: {status: 413, forwarded: false, json: {success: false, error.code: PAYLOAD_TOO_LARGE}}

  - send: POST /v1/files
    size: 10485760
    expect: {status: 200, received: {size: 10485760}}
  - send: POST /v1/files
    size: 10485761
    expect: {status: 400, forwarded: false, json: {error.code: CONTENT_TOO_LARGE}}
  - send: POST /v1/files
    size: 10485761
    streamed: true
    expect: {status: 400, forwarded: false, json: {error.code: CONTENT_TOO_LARGE}}

  - send: GET /v1/files/7/content
    upstream: {size: 10485760}
    expect: {status: 200, size: 10485760}
  - send: GET /v1/files/7/content
    upstream: {size: 10485761}
    expect: {status: 413, json: {error.code: CONTENT_TOO_LARGE}}
  - send: GET /v1/files/7/content
    upstream: {size: 10485761, streamed: true}
    expect: {cut: true}
