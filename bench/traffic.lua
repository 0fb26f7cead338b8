-- Arguments: method, the body's file, the key's prefix, the number of keys, and
-- the one to start from. A request costs wrk the same however many keys there are.
local before, after, callers, sent

function init(args)
  wrk.method, callers, sent = args[1], tonumber(args[4]), tonumber(args[5])
  local body = io.open(args[2]):read("*a")
  wrk.headers["authorization"] = "Bearer " .. args[3] .. "\0"
  before, after = wrk.format(nil, nil, nil, body ~= "" and body or nil):match("^(%Z*)%z(.*)$")
  io.write("started\n")
  io.flush()
end

function request()
  sent = sent + 1
  return before .. (sent % callers + 1) .. after
end

function done(summary, latency)
  local e = summary.errors
  print("result", summary.requests, e.status, e.connect + e.read + e.write + e.timeout,
    summary.duration, latency:percentile(50), latency:percentile(99))
end
