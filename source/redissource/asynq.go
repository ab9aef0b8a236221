package redissource

import (
	"context"
	_ "embed" // for the script
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/source/internal/served"
)

// AsynqConfig configures a source for asynq. The zero value reads every queue.
type AsynqConfig struct {
	// Queues lists the queues to read, besides those that their servers also serve. The default is all that asynq knows.
	Queues []string
}

//go:embed asynq.lua
var asynqScript string

// This is a script so that the replica check runs. A replica that never synced would list no queues, and look idle.
const asynqQueuesScript = `return redis.call('SMEMBERS', KEYS[1])`

// NewAsynq returns a source that reads the keys of github.com/hibiken/asynq.
//
// Pending tasks are queued, and so are those that only wait for a server to move them: scheduled and
// retried tasks that have come due, and active ones whose lease has expired. The ready tasks of a paused
// queue are reported as the state "paused", and add no demand. The age is unknown while the next task
// is one that asynq did not stamp, as after a server's shutdown. Ended is asynq's own count of
// processed tasks. A queue whose only tasks wait in aggregation groups has one queued, to keep a server for them.
func NewAsynq(client redis.UniversalClient, config AsynqConfig) (*Source, error) {
	if len(config.Queues) > 0 {
		if err := checkNames("AsynqConfig.Queues", config.Queues); err != nil {
			return nil, err
		}
	}
	return newSource(client, &asynq{queues: slices.Clone(config.Queues)})
}

type asynq struct {
	queues         []string
	fleet          served.Fleet
	serversUnknown bool
}

func (a *asynq) read(ctx context.Context, server *server) ([]core.QueueDepth, error) {
	workers, known, err := readAsynqServers(ctx, server)
	if err != nil {
		return nil, err
	}
	a.fleet.See(workers, known)
	a.serversUnknown = !known
	queues, err := a.list(ctx, server)
	if err != nil {
		return nil, err
	}
	depths, err := perQueue{asynqScript, asynqReads(queues)}.read(ctx, server)
	if err != nil {
		return nil, err
	}
	calls := make([]call, len(queues))
	for i, queue := range queues {
		calls[i] = dueCall(aboutQueue(queue), prefixed("asynq:{"+queue+"}:", []string{"scheduled", "retry"}), 1)
	}
	soon, err := countDue(ctx, server, calls)
	if err != nil {
		return nil, err
	}
	for i := range depths {
		if depths[i].Other["paused"] == 0 {
			depths[i].Due = soon[i].Jobs()
		}
	}
	a.fleet.Describe(depths)
	return depths, nil
}

func (a *asynq) doubts(ctx context.Context, server *server) ([]string, error) {
	queues, err := a.list(ctx, server)
	if err != nil {
		return nil, err
	}
	if len(queues) == 0 {
		return []string{"Redis lists no queue. If there are jobs, check the database's number, and that this is the primary or the user may run INFO."}, nil
	}
	reads := asynqReads(queues)
	for i := range reads {
		reads[i].served = a.fleet.HasServed(reads[i].queue)
	}
	doubts, err := doubtKeys(ctx, server, reads)
	if a.serversUnknown {
		doubts = append(doubts, "The records of asynq's servers cannot be read, so workers and slots are unknown. Let this user read the keys asynq:servers*.")
	}
	if len(a.queues) == 0 {
		doubts = append(doubts, a.fleet.Doubts(queues)...)
	}
	return doubts, err
}

func (a *asynq) list(ctx context.Context, server *server) ([]string, error) {
	if len(a.queues) > 0 {
		return a.fleet.Queues(a.queues), nil
	}
	replies, err := server.run(ctx, asynqQueuesScript, call{about: "asynq's list of queues", keys: []string{"asynq:queues"}})
	if err != nil {
		return nil, err
	}
	queues, err := replies[0].StringSlice()
	if err != nil {
		return nil, fmt.Errorf("redissource: listing asynq's queues: %w", err)
	}
	queues = append(queues, a.fleet.Served()...)
	slices.Sort(queues)
	return slices.Compact(queues), nil
}

func asynqReads(queues []string) []queueRead {
	reads := make([]queueRead, len(queues))
	for i, queue := range queues {
		prefix := "asynq:{" + queue + "}:"
		reads[i] = queueRead{
			queue: queue,
			keys: []string{
				prefix + "pending", prefix + "active", prefix + "scheduled", prefix + "retry", prefix + "lease",
				prefix + "paused", prefix + "processed", prefix + "groups", prefix + "aggregation_sets",
			},
			args: []any{prefix + "t:"},
		}
	}
	return reads
}
