-- Only a job's payload names its queue, so each step's jobs are shared out by a sample of them.
local MAX_SAMPLES, MAX_BYTES = 100, 1e6

local due, bytes = {}, 0
for _, set in ipairs(KEYS) do
  local total, rank = count_between(set, 0, steps), redis.call('ZCOUNT', set, '-inf', string.format('%.6f', now))
  for step = 1, total > 0 and steps or 0 do
    local jobs = count_between(set, step - 1, step)
    local samples = math.min(jobs, math.ceil(MAX_SAMPLES * jobs / total))
    for i = 1, samples do
      if bytes > MAX_BYTES then break end
      local from, to = math.floor(jobs * (i - 1) / samples), math.floor(jobs * i / samples)
      local payload = redis.call('ZRANGE', set, rank + from, rank + from)[1]
      due[#due + 1], bytes = {queue = queue_of(payload), step = step - 1, jobs = to - from}, bytes + #payload
    end
    rank = rank + jobs
  end
end
return cjson.encode(due)
