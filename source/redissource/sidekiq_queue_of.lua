---@param payload string
---@return table<string, any>
local function decode(payload)
  local ok, job = pcall(cjson.decode, payload)
  return ok and type(job) == 'table' and job or {}
end

-- Decoding is slow, and is needed only if the name has escapes, or the job's arguments have a "queue" too.
---@param payload string
---@return string
local function queue_of(payload)
  local _, stop = string.find(payload, '"queue":', 1, true)
  local name = stop and not string.find(payload, '"queue":', stop, true) and string.match(payload, '^"([^"\\]*)"', stop + 1)
      or decode(payload).queue
  return type(name) == 'string' and name or 'default'
end

