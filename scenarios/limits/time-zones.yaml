# Days and weeks follow their time zone. New York loses an hour on Sunday 14 March.
policy:
  name: time-zones
  operations: [{name: day, match: /day}, {name: week, match: /week}]
  limits:
    - {name: day, limit: 1, window: day, timezone: America/New_York, when: {operation: day}}
    - {name: week, limit: 1, window: week, timezone: Asia/Kolkata, local: true, when: {operation: week}}
  headers: [{fields: {x-reset: "${reset} ${reset_iso}"}}]
start: 2027-03-14T04:00:00Z
steps:
  - {send: GET /day, expect: {status: 200, headers: {x-reset: "3600 2027-03-14T05:00:00Z"}}}
  - {send: GET /week, expect: {status: 200, headers: {x-reset: "52200 2027-03-14T18:30:00Z"}}}
  - wait: 1h
  - {send: GET /day, expect: {status: 200, headers: {x-reset: "82800 2027-03-15T04:00:00Z"}}}
  - wait: 22h
  - {send: GET /day, expect: {status: 429, headers: {retry-after: "3600"}}}
  - {send: GET /week, expect: {status: 200, headers: {x-reset: "574200 2027-03-21T18:30:00Z"}}}
