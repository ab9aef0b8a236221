-- Counts the jobs that started after the event ARGV[1], on one page of the way to the event ARGV[2].
local events, last, stop = KEYS[1], ARGV[1], ARGV[2]

-- An event holds its job's result, so a batch is small, and a page also stops at a size.
local MAX_EVENTS, MAX_BATCH, MAX_BYTES = 512, 32, 1e6

local starts, count, bytes, first = 0, 0, 0, nil
while last ~= stop and count < MAX_EVENTS and bytes < MAX_BYTES do
  local entries = redis.call('XRANGE', events, last, stop, 'COUNT', 1 + math.min(count + 1, MAX_BATCH))
  if #entries < 2 then return '{}' end
  -- Trimming takes the oldest first, so if the last event seen is still there, so are all after it.
  if entries[1][1] ~= last then first = entries[1][1] end
  for i = 2, #entries do
    local fields = entries[i][2]
    if fields[2] == 'active' then starts = starts + 1 end
    for value = 2, #fields, 2 do bytes = bytes + #fields[value] end
  end
  count, last = count + #entries - 1, entries[#entries][1]
end
return cjson.encode({starts = starts, first = first, last = last})
