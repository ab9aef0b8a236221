package redissource

import (
	"context"
	"fmt"
	"slices"
)

const (
	doubtScript = `return cjson.encode({replicationKnown = replication_known, keys = redis.call('EXISTS', unpack(KEYS))})`

	replicationDoubt = "Redis would not answer INFO, so a replica that has lost its primary would go unnoticed. Read the primary, or allow this user INFO."
)

type doubtAnswer struct {
	ReplicationKnown bool
	Keys             int
}

// doubtReplication warns if the server that would hold key hides its replication state, and so may be a stale replica.
func doubtReplication(ctx context.Context, server *server, key string) ([]string, error) {
	answers, err := runJSON[doubtAnswer](ctx, server, doubtScript, call{about: "the state of replication", keys: []string{key}})
	if err != nil || answers[0].ReplicationKnown {
		return nil, err
	}
	return []string{replicationDoubt}, nil
}

// doubtKeys warns of each queue that has no keys, and of a server that may be a stale replica.
func doubtKeys(ctx context.Context, server *server, reads []queueRead) (doubts []string, err error) {
	calls := make([]call, len(reads))
	for i, read := range reads {
		calls[i] = call{about: aboutQueue(read.queue), keys: read.keys}
	}
	answers, err := runJSON[doubtAnswer](ctx, server, doubtScript, calls...)
	for i, answer := range answers {
		if !answer.ReplicationKnown && !slices.Contains(doubts, replicationDoubt) {
			doubts = append(doubts, replicationDoubt)
		}
		if answer.Keys == 0 && !reads[i].served {
			doubts = append(doubts, fmt.Sprintf("Redis has no key %.100q, so queue %.100q counts as empty. If it has jobs, check its name.", reads[i].keys[0], reads[i].queue))
		}
	}
	return doubts, err
}
