local held_index, registry = unpack(KEYS)
local prefix, separator, max_held, just_taken_seconds, lately_seconds, visibility_seconds = unpack(ARGV, 1, 6)
local names = {unpack(ARGV, 7)}

-- Only a message's text has its ETA. The queues share these bounds, and a longer list is sampled.
local MAX_MESSAGES, MAX_BYTES, MAX_RUN = 500, 1e6, 10
-- Finding a place in a list takes time, so the sample is of this many messages at the end that workers take from.
local MAX_SPAN = 20000
local MAX_REGISTERED = 1000
-- Each priority has a list, or shares that of a lower one. Reading them all suits any priority_steps.
local LOWEST_PRIORITY = 9

local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6

-- Reads runs of messages at even steps. The same list gives the same sample, so that a count does not flicker.
---@param list string
---@param length integer
---@param budget table<string, number>
---@return table<string, any>
local function sample(list, length, budget)
  local etas, read, span = {}, 0, math.min(length, MAX_SPAN)
  local size = #redis.call('LINDEX', list, -1) + 1
  local wanted = math.max(math.min(span, math.floor(budget.messages), math.floor(budget.bytes / size)), 1)
  local runs = math.ceil(wanted / MAX_RUN)
  for run = 0, runs - 1 do
    local from, to = math.floor(span * run / runs), math.floor(span * (run + 1) / runs)
    for _, message in ipairs(redis.call('LRANGE', list, -math.min(to, from + math.min(wanted, MAX_RUN)), -from - 1)) do
      etas[#etas + 1], read = eta_of(message), read + 1
      budget.messages, budget.bytes = budget.messages - 1, budget.bytes - #message
    end
    if budget.bytes < 0 then break end
  end
  return {list = list, length = length, read = read, etas = etas}
end

---@param name string
---@return table<string, any>
local function read_queue(name)
  local lists, budget = {}, {messages = MAX_MESSAGES / #names, bytes = MAX_BYTES / #names}
  for priority = 0, LOWEST_PRIORITY do
    local list = prefix .. name .. (priority > 0 and separator .. priority or '')
    local length = redis.call('LLEN', list)
    if length > 0 then lists[#lists + 1] = sample(list, length, budget) end
  end
  return {lists = lists}
end

local queues = {}
for i, name in ipairs(names) do
  -- A binding has three parts. With the wrong separator, the lists of all priorities but one would be missed.
  local bindings = redis.call('SRANDMEMBER', prefix .. '_kombu.binding.' .. name, 10)
  if #bindings > 0 and not string.find(table.concat(bindings, '\n'), separator, 1, true) then
    return redis.error_reply("SEPARATOR Celery's keys have another separator: give the sep of its broker_transport_options")
  end
  queues[i] = read_queue(name)
  queues[i].bound = #bindings > 0
end

---@param seconds string
---@return integer
local function count_taken_within(seconds)
  return redis.call('ZCOUNT', held_index, string.format('%.6f', now - seconds), '+inf')
end

-- Workers subscribe by pattern. A replica does not know who subscribes to its primary, and the user may not be allowed to ask.
local is_replica = replication_known and string.find(replication, 'role:slave', 1, true) ~= nil
local subscribed = is_replica or redis.pcall('PUBSUB', 'NUMPAT') ~= 0

return cjson.encode({
  now = now,
  queues = queues,
  tags = redis.call('ZREVRANGE', held_index, 0, max_held - 1),
  held = redis.call('ZCARD', held_index),
  justTaken = count_taken_within(just_taken_seconds),
  takenLately = count_taken_within(lately_seconds),
  unexpired = count_taken_within(visibility_seconds),
  registered = redis.call('SRANDMEMBER', registry, MAX_REGISTERED),
  subscribed = subscribed,
})
