# Each source's value, shown in a header.
policy:
  name: sources
  attributes:
    value: {from: ["header:X-Team", "cookie:team", "query:team name", "path:team", bearer, basic, "jwt:org.id"], secret: false}
    user: {from: "header:x-user", lowercase: true, secret: false}
    seats: {from: "jwt:seats", type: number}
    site: host
    verb: method
  operations: [{name: team, match: "/teams/{team}"}]
  limits: [{name: all, limit: {from: seats, default: 1000}, window: 1m}]
  headers: [{fields: {x-value: "<${value}>", x-user: "<${user}>", x-request: "${verb} ${site}", x-limit: "${limit}"}}]
steps:
  - send: PUT /
    headers: {host: "API.Example.com:8443", x-user: Ann}
    expect: {headers: {x-value: "<>", x-user: "<ann>", x-request: PUT api.example.com}}
  - send: GET /
    headers: {cookie: "myteam=no; team=Red; other=1"}
    expect: {headers: {x-value: "<Red>"}}
  - send: GET /?a=1&team%20n%61me=%20Red%26Blue+Co
    expect: {headers: {x-value: "<Red&Blue Co>"}}
  - send: GET /TEAMS/Red%20Team
    expect: {headers: {x-value: "<Red Team>"}}
  - send: GET /
    headers: {authorization: "bEARER   Token"}
    expect: {headers: {x-value: "<Token>"}}
  - send: GET /
    headers: {authorization: "basic YW5uOnBhc3M6d29yZA=="} # ann:pass:word
    expect: {headers: {x-value: "<ann>"}}
  - send: GET /
    claims: {org: {id: acme}, seats: 250}
    expect: {headers: {x-value: "<acme>", x-limit: "250"}}
  # The first source that is present wins, and an empty value is an absent one.
  - send: GET /teams/path?team%20name=query
    headers: {x-team: header, cookie: team=cookie}
    expect: {headers: {x-value: "<header>"}}
  - send: GET /teams/path?team%20name=
    headers: {x-team: "", cookie: team=}
    expect: {headers: {x-value: "<path>"}}
