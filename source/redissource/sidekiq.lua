local queue_names, schedule, retry, paused, processes, processed = unpack(KEYS)
local prefix, named = ARGV[1], {unpack(ARGV, 2)}

local MAX_QUEUES, MAX_PROCESSES = 250, 5000
-- The due jobs of all queues share two sets, and only a job's payload names its queue. These bound each set's scan.
local MAX_DUE, MAX_BYTES, MAX_BATCH = 300, 1e6, 32
-- Times were in seconds before Sidekiq 8, and are in milliseconds since.
local LATEST_SECONDS = 1e11

if redis.call('EXISTS', queue_names, schedule, retry, processes, processed) == 0 then
  return redis.error_reply("NOQUEUE this database has none of Sidekiq's keys: check its number and the namespace, or enqueue a first job")
end
local known_queues = redis.call('SCARD', queue_names)
if #named == 0 and known_queues > MAX_QUEUES then
  return redis.error_reply('LIMIT Sidekiq has over ' .. MAX_QUEUES .. " queues: name this fleet's")
end
if redis.call('SCARD', processes) > MAX_PROCESSES then
  return redis.error_reply('LIMIT Sidekiq lists over ' .. MAX_PROCESSES .. ' processes: forget the dead ones with Sidekiq::ProcessSet.new.cleanup')
end

local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6

local due, due_since, more_due = {}, {}, {}
for _, set in ipairs({schedule, retry}) do
  local total = redis.call('ZCOUNT', set, '-inf', string.format('%.6f', now))
  local count, bytes, seen = 0, 0, {}
  while count < math.min(total, MAX_DUE) and bytes < MAX_BYTES do
    local stop = math.min(count + math.min(count + 1, MAX_BATCH), total, MAX_DUE)
    local entries = redis.call('ZRANGE', set, count, stop - 1, 'WITHSCORES')
    for i = 1, #entries, 2 do
      local name = queue_of(entries[i])
      due[name], due_since[name] = (due[name] or 0) + 1, math.min(due_since[name] or now, tonumber(entries[i + 1]))
      seen[name], bytes = true, bytes + #entries[i]
    end
    count = stop
  end
  if count < total then
    for name in pairs(seen) do more_due[name] = true end
  end
end

---@param name string
---@return table<string, any>
local function read_queue(name)
  local list = prefix .. 'queue:' .. name
  local since = due_since[name] or now
  local next_job = redis.call('LINDEX', list, -1)
  if next_job then
    local job = decode(next_job)
    local at = tonumber(job.enqueued_at) or 0
    since = math.min(since, at > LATEST_SECONDS and at / 1000 or at)
  end
  return {
    ready = redis.call('LLEN', list) + (due[name] or 0),
    ageSeconds = since > 0 and now - since or 0,
    -- Sidekiq Pro has a set of paused queues, and the gem sidekiq-limit_fetch a key for each.
    paused = redis.call('SISMEMBER', paused, name) + redis.call('EXISTS', prefix .. 'limit_fetch:pause:' .. name) > 0,
    limit = string.match(redis.call('GET', prefix .. 'limit_fetch:limit:' .. name) or '', '^%d+$'),
    capped = more_due[name],
    used = due[name] ~= nil or redis.call('SISMEMBER', queue_names, name) == 1,
  }
end

local queues = {}
for _, name in ipairs(#named > 0 and named or redis.call('SMEMBERS', queue_names)) do queues[name] = read_queue(name) end
if #named == 0 then
  for name in pairs(due) do queues[name] = queues[name] or read_queue(name) end
end

return cjson.encode({
  queues = queues,
  moreDue = next(more_due) ~= nil,
  onlyQueue = known_queues == 1 and redis.call('SRANDMEMBER', queue_names) or nil,
  processed = redis.call('GET', processed) or '0',
  processes = redis.call('SMEMBERS', processes),
})
