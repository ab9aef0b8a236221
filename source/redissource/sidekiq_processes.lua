-- Reads the heartbeats of the first of the processes in KEYS, until a limit is passed.
local prefix, queues = ARGV[1], {unpack(ARGV, 2)}

local MAX_STEPS, MAX_BYTES = 300, 1e6
-- A running job's record ends with its start, and this much of it is enough to find that.
local TAIL_BYTES = 40

local processes, steps, bytes = {}, 0, 0

-- Returns each running job's queue, thread and start. A record that cannot be read has no queue.
---@param process string
---@return table[]
local function running_in(process)
  local jobs = {}
  -- The hash was renamed after Sidekiq 6.4.1.
  for _, suffix in ipairs({':work', ':workers'}) do
    local fields = redis.pcall('HGETALL', process .. suffix)
    if fields.err then return {{}} end
    for i = 1, #fields, 2 do
      local work = fields[i + 1]
      local name = string.match(work, '^{"queue":"([^"\\]*)"') or decode(work).queue
      jobs[#jobs + 1] = {queue = type(name) == 'string' and name or nil, thread = fields[i], at = string.match(string.sub(work, -TAIL_BYTES), '"run_at":(%d+)')}
      steps, bytes = steps + 1, bytes + #work
    end
  end
  return jobs
end

-- Sidekiq loses a dead process's jobs, but Sidekiq Pro keeps them in lists of that process, for another to rescue.
---@param process string
---@return table<string, integer>
local function lost_by(process)
  local lost = {}
  for _, name in ipairs(queues) do
    local jobs = redis.call('LLEN', prefix .. 'queue:sq|' .. string.sub(process, #prefix + 1) .. '|' .. name)
    lost[name] = jobs > 0 and jobs or nil
  end
  steps = steps + #queues
  return lost
end

while #processes < #KEYS and steps < MAX_STEPS and bytes < MAX_BYTES do
  local process = KEYS[#processes + 1]
  if redis.call('EXISTS', process) == 1 then
    local fields = redis.pcall('HMGET', process, 'info', 'concurrency', 'quiet', 'busy', 'beat')
    processes[#processes + 1] = {
      alive = true, info = fields[1] or nil, concurrency = fields[2] or nil, quiet = fields[3] == 'true', busy = fields[4] or nil, beat = fields[5] or nil,
      jobs = running_in(process),
    }
    steps, bytes = steps + 4, bytes + #(fields[1] or '')
  else
    processes[#processes + 1] = {lost = lost_by(process)}
  end
end
return cjson.encode(processes)
