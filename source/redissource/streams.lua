local stream, group_name = KEYS[1], ARGV[1]
local claim_timeout_ms, max_scan = tonumber(ARGV[2]), tonumber(ARGV[3])
local last_position = ARGV[4]

-- Entries are read with their payloads, so a batch is small, and a count also stops at a size.
local MAX_BATCH, MAX_BYTES = 32, 8e6
-- A queue shorter than this is counted, whatever the group's lag.
local SHORT_QUEUE = 200
-- Redis had no streams in mid 2017, so a smaller ID is not a time.
local EARLIEST_ID_MS = 1.5e12

---@param fields any[]
---@return table<string, any>
local function by_name(fields)
  local named = {}
  for i = 1, #fields, 2 do named[fields[i]] = fields[i + 1] end
  return named
end

---@return table<string, any>?
local function find_group()
  if redis.call('EXISTS', stream) == 0 then return nil end
  for _, fields in ipairs(redis.call('XINFO', 'GROUPS', stream)) do
    local group = by_name(fields)
    if group.name == group_name then return group end
  end
end

---@param start string
---@return string?
local function first_id(start)
  local entry = redis.call('XRANGE', stream, start, '+', 'COUNT', 1)[1]
  return entry and entry[1]
end

---@param entry any[]
---@return integer
local function size_of(entry)
  local bytes = 0
  for _, text in ipairs(entry[2]) do bytes = bytes + #text end
  return bytes
end

---@param start string
---@param stop string
---@param limit integer
---@return integer count
---@return boolean complete
local function count_range(start, stop, limit)
  local count, bytes, largest = 0, 0, 1
  while count < limit and bytes < MAX_BYTES do
    local batch = math.min(count + 1, MAX_BATCH, limit - count, math.ceil((MAX_BYTES - bytes) / largest))
    local entries = redis.call('XRANGE', stream, start, stop, 'COUNT', batch)
    count = count + #entries
    if #entries < batch then return count, true end
    for _, entry in ipairs(entries) do
      local size = size_of(entry)
      bytes, largest = bytes + size, math.max(largest, size)
    end
    start = '(' .. entries[#entries][1]
  end
  return count, false
end

---@param group table<string, any>
---@param next_id string
---@return integer count
---@return boolean? capped
local function count_undelivered(group, next_id)
  local length = redis.call('XLEN', stream)
  if next_id == first_id('-') then return length end

  local position = group['last-delivered-id']
  if group.lag then
    -- Redis 7.0 and 7.2 leave deleted and trimmed entries in the lag, so a short queue is counted.
    local counted, complete = count_range('(' .. position, '+', math.min(SHORT_QUEUE, max_scan))
    return complete and counted or math.max(counted, math.min(group.lag, length - 1))
  end

  -- The lag is missing after a deletion, and for a group that began in the middle of the stream.
  local counted, complete = count_range('(' .. position, '+', max_scan)
  if complete or counted == max_scan then return counted, not complete end

  -- The entries are large. Those already delivered may be fewer, and are at most as many as the group has read.
  local delivered, all_delivered = count_range('-', position, max_scan - counted)
  if all_delivered then return length - delivered end
  return math.max(counted, length - (group['entries-read'] or length)), true
end

-- Returns the idle times of the entries that workers may take over, among the first max_scan pending.
---@param pending integer
---@return integer[] idle_times
---@return boolean capped
local function find_lost(pending)
  -- IDLE is cheaper, but its count bounds only the entries that it returns, not those that it visits.
  local entries = pending <= max_scan and redis.call('XPENDING', stream, group_name, 'IDLE', claim_timeout_ms, '-', '+', max_scan)
      or redis.call('XPENDING', stream, group_name, '-', '+', max_scan)
  local idle_times, last_is_lost = {}, false
  for _, entry in ipairs(entries) do
    last_is_lost = entry[3] >= claim_timeout_ms or entry[3] < 0
    if last_is_lost then idle_times[#idle_times + 1] = entry[3] end
  end
  return idle_times, pending > max_scan and last_is_lost
end

-- Returns the entries acknowledged (-1: unknown), and whether all after last_position are still there.
---@param group table<string, any>
---@return integer ended
---@return boolean? intact
local function count_ended(group)
  -- The counters came with Redis 7. A user who may not run this command still gets the depth.
  local info = by_name(redis.pcall('XINFO', 'STREAM', stream))
  local read = group['last-delivered-id'] == '0-0' and 0 or group['entries-read']
  if not (read and info['entries-added']) then return -1 end

  -- Trimming takes the oldest first, so if an entry remains between the last deletion and the position, so do all after it.
  local intact = info['entries-added'] == info.length or
      last_position ~= '' and #redis.call('XRANGE', stream, info['max-deleted-entry-id'], last_position, 'COUNT', 1) > 0
  return math.max(read - group.pending, -1), intact
end

local group = find_group()
if not group then
  return redis.error_reply('NOGROUP the stream or its group does not exist: check both names, or run XGROUP CREATE with MKSTREAM')
end

local queued, running, age_ms, age_known, capped = 0, group.pending, 0, true, false

local next_id = first_id('(' .. group['last-delivered-id'])
if next_id then
  queued, capped = count_undelivered(group, next_id)

  local time = redis.call('TIME')
  local added_ms = tonumber(string.match(next_id, '^%d+'))
  age_ms = time[1] * 1000 + time[2] / 1000 - added_ms
  age_known = added_ms >= EARLIEST_ID_MS and age_ms >= 0
end

if claim_timeout_ms > 0 and running > 0 then
  local lost, more_lost = find_lost(running)
  queued, running = queued + #lost, running - #lost
  capped = capped or more_lost
  -- They come in the order of their IDs, so the longest idle may be past the limit.
  age_known = age_known and not more_lost
  for _, idle_ms in ipairs(lost) do
    -- An entry that was handed back has no time of delivery.
    age_known = age_known and idle_ms >= 0 and idle_ms < EARLIEST_ID_MS
    age_ms = math.max(age_ms, idle_ms - claim_timeout_ms)
  end
end

local ended, intact = count_ended(group)
return {queued, running, age_known and age_ms * 1000 or 0, -1, ended, capped and 1 or 0, intact and 1 or 0, group['last-delivered-id']}
