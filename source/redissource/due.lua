-- Counts the members of sorted sets that come due in each step from now. A score is a time, in units of 1 / ARGV[1] seconds.
local scale, step_seconds, steps = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])

local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6

---@param set string
---@param from integer
---@param to integer
---@return integer
local function count_between(set, from, to)
  return redis.call('ZCOUNT', set, string.format('(%.6f', (now + from * step_seconds) * scale), string.format('%.6f', (now + to * step_seconds) * scale))
end

