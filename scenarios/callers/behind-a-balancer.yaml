# The address can be read from the right of a header, where a caller cannot forge it.
policy:
  name: behind-a-balancer
  attributes:
    ip: {from: "header:x-client-chain", hops: 2, ipv6_prefix: 56}
  limits: [{name: ip, per: ip, limit: 1, window: 1m}]
steps:
  - {send: GET /, headers: {x-client-chain: "198.51.100.1, 10.0.0.1"}, expect: {status: 200}}
  - {send: GET /, headers: {x-client-chain: "1.2.3.4, 198.51.100.1:5000,10.0.0.2"}, expect: {status: 429}}
  - {send: GET /, headers: {x-client-chain: ["5.6.7.8, 198.51.100.1", 10.0.0.3]}, expect: {status: 429}}
  - {send: GET /, headers: {x-client-chain: "2001:db8:0:100::1, 10.0.0.1"}, expect: {status: 200}}
  - {send: GET /, headers: {x-client-chain: "[2001:db8:0:1ff::1]:443, 10.0.0.1"}, expect: {status: 429}}
  - {send: GET /, headers: {x-client-chain: "2001:db8:0:200::1, 10.0.0.1"}, expect: {status: 200}}
  # Without a readable entry, the proxy's address for the client stands.
  - {send: GET /, expect: {status: 200}}
  - {send: GET /, headers: {x-client-chain: "unknown, 10.0.0.1"}, expect: {status: 429}}
  - {send: GET /, headers: {x-client-chain: 10.0.0.1}, expect: {status: 429}}
  - {send: GET /, from: 192.0.2.2, expect: {status: 200}}
