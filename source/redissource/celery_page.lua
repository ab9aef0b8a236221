-- Reads the ETAs of a list's messages from the index ARGV[1] on, until a limit is passed.
local list, from = KEYS[1], tonumber(ARGV[1])

local MAX_MESSAGES, MAX_BYTES, MAX_BATCH = 250, 1e6, 32

local etas, read, bytes = {}, 0, 0
while read < MAX_MESSAGES and bytes < MAX_BYTES do
  local messages = redis.call('LRANGE', list, from + read, from + read + math.min(read, MAX_BATCH - 1))
  if #messages == 0 then break end
  for _, message in ipairs(messages) do
    etas[#etas + 1], bytes = eta_of(message), bytes + #message
  end
  read = read + #messages
end
return cjson.encode({read = read, etas = etas})
