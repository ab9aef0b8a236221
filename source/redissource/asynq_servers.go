package redissource

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/scalesignal/scalesignal/source/internal/served"
)

// A server's score is when its heartbeat expires.
const asynqServersScript = `return redis.call('ZRANGEBYSCORE', KEYS[1], redis.call('TIME')[1], '+inf', 'LIMIT', 0, 10000)`

// These are fields of asynq's message ServerInfo.
const (
	concurrencyField = 4
	queuesField      = 5 // an entry of a map, whose first field is the name
	statusField      = 7
)

// readAsynqServers returns the servers that take tasks. They are not known to a user who may read only the queues' keys.
func readAsynqServers(ctx context.Context, server *server) (workers []served.Worker, known bool, err error) {
	replies, err := server.run(ctx, asynqServersScript, call{about: "asynq's servers", keys: []string{"asynq:servers"}})
	if isDenied(err) || mentions(err, "WRONGTYPE") {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	keys, _ := replies[0].StringSlice() // a range is a list of strings
	// No one script can get these keys, which a cluster spreads over its nodes.
	pipe, records := server.client.Pipeline(), make([]*redis.StringCmd, len(keys))
	for i, key := range keys {
		records[i] = pipe.Get(ctx, key)
	}
	_, _ = pipe.Exec(ctx) // each record has its own error
	for _, record := range records {
		if errors.Is(record.Err(), redis.Nil) {
			continue // it has just stopped
		}
		pool, status := parseAsynqServer([]byte(record.Val()))
		switch {
		case len(pool.Queues) > 0 && (status == "active" || status == "new"):
			workers = append(workers, served.Worker{pool})
		case status != "stopped" && status != "closed":
			return nil, false, nil
		}
	}
	return workers, true, nil
}

// parseAsynqServer gives no status for a malformed message.
func parseAsynqServer(message []byte) (pool served.Pool, status string) {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return served.Pool{}, ""
		}
		_, _, tagSize := protowire.ConsumeTag(message)
		value := message[tagSize:size]
		text, _ := protowire.ConsumeBytes(value)
		switch message = message[size:]; {
		case number == concurrencyField && kind == protowire.VarintType:
			slots, _ := protowire.ConsumeVarint(value)
			pool.Slots = int64(int32(slots)) //nolint:gosec // the field is an int32
		case number == statusField && kind == protowire.BytesType:
			status = string(text)
		case number == queuesField && kind == protowire.BytesType && len(text) > 0:
			name, _ := protowire.ConsumeString(text[1:])
			pool.Queues = append(pool.Queues, name)
		}
	}
	return pool, status
}
