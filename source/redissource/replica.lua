-- This check is prepended to every script, so that it runs on the same server as the read.
local replication = redis.pcall('INFO', 'replication')
local replication_known = type(replication) == 'string'
if replication_known and string.find(replication, 'master_link_status:down', 1, true) then
  return redis.error_reply('MASTERDOWN this replica has lost its primary, so it may lack jobs: restore replication, or read the primary')
end

