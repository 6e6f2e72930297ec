-- Posts the file `body`, and ends with one line of JSON for wrk.py.
wrk.method = "POST"
wrk.body = io.open("body", "rb"):read("*a")

function done(summary, latency)
  local e = summary.errors
  print(string.format(
    '{"requests": %d, "seconds": %f, "p99": %f, "slowest": %f, "errors": %d}',
    summary.requests, summary.duration / 1e6, latency:percentile(99) / 1e6, latency.max / 1e6,
    e.connect + e.read + e.write + e.status + e.timeout))
end
