local meta, wait, paused_list, prioritized, delayed, active, limiter, events, groups = unpack(KEYS)
local job_prefix, target_ms = ARGV[1], tonumber(ARGV[2])

-- Only the locks of the oldest active jobs are looked for. The rest count as running.
local MAX_LOCKS = 2000
-- Each priority has its own oldest job. With more priorities than this, the age is unknown.
local MAX_PRIORITIES = 50
-- A delayed job's score is its time in milliseconds, and a prioritized one's its priority, each above a counter.
local DELAY_SCALE, PRIORITY_SCALE = 2 ^ 12, 2 ^ 32
-- The method rateLimit sets the count of starts to this, until the key expires.
local HALTED = 2 ^ 53 - 1
-- A halted queue's jobs are queued for this long before it ends, so that a fleet at zero is back in time.
local WAKE_MS = 60000

if redis.call('EXISTS', meta) == 0 then
  return redis.error_reply('NOQUEUE BullMQ has no such queue: check its name, the prefix and the database, or open it once from a producer')
end
local version, paused, concurrency, rate_max, rate_ms = unpack(redis.call('HMGET', meta, 'version', 'paused', 'concurrency', 'max', 'duration'))
concurrency, rate_max, rate_ms = tonumber(concurrency), tonumber(rate_max), tonumber(rate_ms)
local library, major = string.match(version or '', '^(%a+):(%d+)%.')
-- BullMQ's ports to other languages have versions of their own, so only Bull, which has other keys, is refused.
if library == 'bull' then
  return redis.error_reply('VERSION the queue belongs to ' .. library .. ' ' .. major .. ': use BullMQ 5 or 6')
end
if redis.call('EXISTS', groups) == 1 then
  return redis.error_reply('VERSION the jobs in groups of BullMQ Pro cannot be counted: add them without a group, or write a source of your own')
end

local time = redis.call('TIME')
local now_ms = time[1] * 1000 + time[2] / 1000

-- Returns when a waiting job became ready. BullMQ does not note that for one that has run, or waited for children.
---@param id string
---@return number? ms
local function ready_at(id)
  local job = job_prefix .. id
  local added, options, processed = unpack(redis.call('HMGET', job, 'timestamp', 'opts', 'processedOn'))
  if not added or processed or redis.call('EXISTS', job .. ':processed', job .. ':failed', job .. ':unsuccessful') > 0 then return nil end
  -- The job's own field is zeroed as it is promoted.
  local decoded, opts = pcall(cjson.decode, options or '{}')
  return decoded and tonumber(added) + (tonumber(opts.delay) or 0) or nil
end

-- Returns when the job that has waited longest became ready, or nil if that is unknown.
---@param due integer
---@return number? ms
local function oldest_ready_at(due)
  local oldest = now_ms
  if due > 0 then oldest = math.floor(redis.call('ZRANGE', delayed, 0, 0, 'WITHSCORES')[2] / DELAY_SCALE) end

  local next_id = redis.call('LINDEX', wait, -1)
  if next_id then
    local at = ready_at(next_id)
    if not at then return nil end
    -- Jobs added with lifo leave the oldest at the other end.
    oldest = math.min(oldest, at, ready_at(redis.call('LINDEX', wait, 0)) or at)
  end

  local from = 0
  for _ = 0, MAX_PRIORITIES do
    local first = redis.call('ZRANGEBYSCORE', prioritized, from, '+inf', 'WITHSCORES', 'LIMIT', 0, 1)
    if #first == 0 then return oldest end
    local at = ready_at(first[1])
    if not at then return nil end
    oldest, from = math.min(oldest, at), (math.floor(first[2] / PRIORITY_SCALE) + 1) * PRIORITY_SCALE
  end
end

---@return integer
local function count_lost()
  local locks = redis.call('LRANGE', active, -MAX_LOCKS, -1)
  for i, id in ipairs(locks) do locks[i] = job_prefix .. id .. ':lock' end
  return #locks > 0 and #locks - redis.call('EXISTS', unpack(locks)) or 0
end

local claimed, lost = redis.call('LLEN', active), count_lost()
local due = redis.call('ZCOUNT', delayed, 0, (math.floor(now_ms) + 1) * DELAY_SCALE - 1)
-- BullMQ 5 moves a paused queue's jobs to a list of their own.
local ready = redis.call('LLEN', wait) + redis.call('LLEN', paused_list) + redis.call('ZCARD', prioritized) + due + lost
-- BullMQ 4 left a marker among the jobs.
if string.sub(redis.call('LINDEX', wait, -1) or '', 1, 2) == '0:' then ready = ready - 1 end

local last_event = redis.call('XREVRANGE', events, '+', '-', 'COUNT', 1)[1]
local reply = {
  running = claimed - lost, version = library == 'bullmq' and major or nil,
  isPrimary = replication_known and string.find(replication, 'role:master', 1, true) ~= nil,
  mark = {event = last_event and last_event[1], active = claimed, at = math.floor(now_ms)},
}
if paused then
  reply.isPaused, reply.paused = true, ready
  return cjson.encode(reply)
end

local started, window_ms = tonumber(redis.call('GET', limiter)) or 0, redis.call('PTTL', limiter)
local halted = started >= HALTED and window_ms > 0
if halted and window_ms > WAKE_MS then
  reply.limited, reply.haltedMs = ready, window_ms
  return cjson.encode(reply)
end

-- A rate limit holds back only the jobs that could not start within the target, however many workers there were.
local starts_left, can_start = halted and 0 or rate_max and rate_max - started or ready, ready
if rate_max and rate_ms and rate_ms > 0 then
  local windows = math.ceil((target_ms - (window_ms > 0 and window_ms or rate_ms)) / rate_ms)
  can_start = math.max(starts_left, 0) + math.max(windows, 0) * rate_max
end
local slots_left = concurrency and math.max(concurrency - reply.running, 0) or ready
-- A spent rate limit soon ends, so one job stays queued to keep a worker. It gets the smallest age, which shows no backlog.
reply.queued = math.min(ready, slots_left, math.max(can_start, 1))
reply.limited = ready - reply.queued
if reply.queued > 0 and starts_left <= 0 then
  reply.ageSeconds = 1e-6
elseif reply.queued > 0 and lost == 0 then
  reply.ageSeconds = math.max(now_ms - (oldest_ready_at(due) or now_ms), 0) / 1000
end
return cjson.encode(reply)
