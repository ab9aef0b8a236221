local pending, active, scheduled, retry, lease, paused, processed, groups, aggregation_sets = unpack(KEYS)
local task_prefix = ARGV[1]

local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local ready_since, age_known = now, true

-- Counts the tasks whose score, in Unix seconds, has passed, and lowers ready_since to the first.
---@param key string
---@return integer
local function count_due(key)
  local count = redis.call('ZCOUNT', key, '-inf', time[1])
  if count > 0 then
    ready_since = math.min(ready_since, tonumber(redis.call('ZRANGE', key, 0, 0, 'WITHSCORES')[2]))
  end
  return count
end

local next_id = redis.call('LINDEX', pending, -1)
if next_id then
  local since_ns = tonumber(redis.call('HGET', task_prefix .. next_id, 'pending_since'))
  if since_ns then
    ready_since = math.min(ready_since, since_ns / 1e9)
  else
    age_known = false
  end
end

local lost = count_due(lease)
local ready = redis.call('LLEN', pending) + count_due(scheduled) + count_due(retry) + lost
local running = math.max(redis.call('LLEN', active) - lost, 0)
local ended = tonumber(redis.call('GET', processed)) or 0

if redis.call('EXISTS', paused) == 1 then
  return {0, running, 0, ready, ended}
end
-- Grouped tasks need a server to release them, but no slot yet, and only that server knows when they are due.
-- They get the smallest age, which shows no backlog. An unknown age would hide the other queues' ages.
if ready + running == 0 and redis.call('EXISTS', groups, aggregation_sets) > 0 then
  return {1, 0, 1, 0, ended}
end
-- A task scheduled for Go's zero time, or for 1970, has not waited that long.
age_known = age_known and ready_since > 0
return {ready, running, age_known and (now - ready_since) * 1e6 or 0, 0, ended}
