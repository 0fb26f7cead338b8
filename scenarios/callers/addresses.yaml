# An IPv6 client is its /64, and an IPv4-mapped one is its IPv4 address.
policy:
  name: addresses
  limits: [{name: ip, per: ip, limit: 1, window: 1m}]
steps:
  - {send: GET /, from: 198.51.100.1, expect: {status: 200}}
  - {send: GET /, from: "::ffff:198.51.100.1", expect: {status: 429}}
  - {send: GET /, from: "::ffff:198.51.100.2", expect: {status: 200}}
  - {send: GET /, from: "2001:db8:0:1::1", expect: {status: 200}}
  - {send: GET /, from: "2001:db8:0:1:ffff::2", expect: {status: 429}}
  - {send: GET /, from: "2001:db8:0:2::1", expect: {status: 200}}
