# A slot is kept however long its request lasts, and is free on every proxy once it ends.
policy:
  name: fleet-slots
  limits: [{name: slots, per: ip, concurrent: 1}]
  ledger: {cluster: ledger}
steps:
  - {send: GET /, hold: long}
  - wait: 10m
  - {send: GET /, node: 2, expect: {status: 429, headers: {retry-after: "1"}}}
  - release: long
  - {send: GET /, node: 2, hold: left}
  - {send: GET /, expect: {status: 429}}
  - abort: left
  - {send: GET /, expect: {status: 200}}
  # A client that leaves while its request waits for the ledger takes no slot with it.
  - clusters: {ledger: held}
  - {send: GET /, hold: waiting}
  - abort: waiting
  - clusters: {ledger: up}
  - {send: GET /, node: 2, expect: {status: 200}}
