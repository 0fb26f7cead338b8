-- Arguments: method, the body's file, the key's prefix, and the number of keys.
local body, prefix, callers
local sent, made = 0, {}

function init(args)
  wrk.method, prefix, callers = args[1], args[3], tonumber(args[4])
  body = io.open(args[2]):read("*a")
  if body == "" then body = nil end
end

function request()
  sent = sent + 1
  local caller = sent % callers + 1
  if not made[caller] then
    wrk.headers["authorization"] = "Bearer " .. prefix .. caller
    made[caller] = wrk.format(nil, nil, nil, body)
  end
  return made[caller]
end

function done(summary, latency)
  local e = summary.errors
  print("result", summary.requests, e.status, e.connect + e.read + e.write + e.timeout,
    summary.duration, latency:percentile(50), latency:percentile(99))
end
