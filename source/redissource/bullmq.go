package redissource

import (
	"cmp"
	"context"
	_ "embed" // for the script
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/source/internal/due"
)

// BullMQConfig configures a source for BullMQ.
type BullMQConfig struct {
	// Queues is required, since BullMQ keeps no list of them. Reads fail until a producer or a worker has opened each.
	Queues []string
	// Prefix is the queues' prefix option. The default is "bull".
	Prefix string
	// TargetWait is the fleet's. A global rate limit holds back only the jobs that could not start within it. The default is a minute.
	TargetWait time.Duration
}

//go:embed bullmq.lua
var bullMQScript string

// NewBullMQ returns a source that reads the keys of BullMQ 5 or 6.
//
// Waiting and prioritized jobs are queued, and so are delayed ones that have come due and active ones whose
// lock has expired. The ready jobs of a paused queue are reported as the state "paused", and those that its global
// concurrency or rate limit holds back as "limited"; neither adds demand. The age is unknown while the next job
// has run before or has waited for children.
//
// Ended attempts are counted from the queue's events, from one read to the next, so keep the source.
// Workers are counted if the user may run CLIENT LIST, on a primary that is not in a cluster.
func NewBullMQ(client redis.UniversalClient, config BullMQConfig) (*Source, error) {
	if err := checkNames("BullMQConfig.Queues", config.Queues); err != nil {
		return nil, err
	}
	if config.TargetWait < 0 {
		return nil, fmt.Errorf("redissource: BullMQConfig.TargetWait is %s: use a positive duration, or 0 for a minute", config.TargetWait)
	}
	layout := &bullMQ{prefix: cmp.Or(config.Prefix, "bull"), targetWait: cmp.Or(config.TargetWait, time.Minute)}
	for _, name := range config.Queues {
		layout.queues = append(layout.queues, &bullMQQueue{name: name, prefix: layout.prefix + ":" + name + ":"})
	}
	return newSource(client, layout)
}

const (
	newestBullMQ = 6
	// delayScale is the units in a second of a delayed job's score: its time in milliseconds, above a counter of 12 bits.
	delayScale = 1000 << 12
)

type bullMQ struct {
	queues     []*bullMQQueue
	prefix     string
	targetWait time.Duration

	// These are of the latest read.
	workers bullMQWorkers
	denied  bool
	// named says that a worker's connection name has been seen. Until then, finding none proves nothing: a hosted Redis may forbid naming.
	named bool
}

type bullMQQueue struct {
	name, prefix string
	ended        int64
	countedTo    bullMQMark
	version      int
}

func (q *bullMQQueue) keys(names ...string) []string { return prefixed(q.prefix, names) }

type bullMQReply struct {
	Queued, Running, Paused, Limited int64
	AgeSeconds                       float64
	IsPaused, IsPrimary              bool
	HaltedMs                         float64 // for how long a worker has stopped the queue
	Version                          string  // the major one
	Mark                             bullMQMark
}

func (b *bullMQ) read(ctx context.Context, server *server) ([]core.QueueDepth, error) {
	calls, dueCalls := make([]call, len(b.queues)), make([]call, len(b.queues))
	for i, q := range b.queues {
		keys := q.keys("meta", "wait", "paused", "prioritized", "delayed", "active", "limiter", "events", "groups")
		calls[i] = call{aboutQueue(q.name), keys, []any{q.prefix, b.targetWait.Milliseconds()}}
		dueCalls[i] = dueCall(aboutQueue(q.name), q.keys("delayed"), delayScale)
	}
	replies, err := runJSON[bullMQReply](ctx, server, bullMQScript, calls...)
	if err != nil {
		return nil, err
	}
	marks := make([]bullMQMark, len(replies))
	for i, reply := range replies {
		marks[i] = reply.Mark
	}
	counted, err := b.countEnded(ctx, server, marks)
	if err != nil {
		return nil, err
	}
	soon, err := countDue(ctx, server, dueCalls)
	if err != nil {
		return nil, err
	}
	b.workers, b.denied = b.listWorkers(ctx, server, replies[0].IsPrimary)
	b.named = b.named || len(b.workers) > 0

	depths := make([]core.QueueDepth, len(replies))
	for i, reply := range replies {
		q := b.queues[i]
		q.version, _ = strconv.Atoi(reply.Version) // many ports write none
		workers := int64(len(b.workers[q.name]))
		depths[i] = core.QueueDepth{
			Queue: q.name, Queued: reply.Queued, Running: reply.Running,
			OldestQueued: time.Duration(reply.AgeSeconds * float64(time.Second)),
			Ended:        q.ended, EndedKnown: counted[i],
			Other:   map[string]int64{"paused": reply.Paused, "limited": reply.Limited},
			Workers: workers, WorkersKnown: b.workers != nil && b.named && (workers > 0 || reply.Running == 0),
			Pool: q.name, // a Worker has one queue, and its own concurrency
		}
		if reply.HaltedMs > 0 {
			soon[i] = due.Counts{}
			soon[i].Add(time.Duration(min(reply.HaltedMs, 1e9))*time.Millisecond, reply.Limited)
		}
		if !reply.IsPaused {
			depths[i].Due = soon[i].Jobs()
		}
	}
	return depths, nil
}

func (b *bullMQ) doubts(ctx context.Context, server *server) ([]string, error) {
	reads := make([]queueRead, len(b.queues))
	for i, q := range b.queues {
		reads[i] = queueRead{queue: q.name, keys: q.keys("meta")}
	}
	doubts, err := doubtKeys(ctx, server, reads)
	for _, q := range b.queues {
		if q.version > newestBullMQ {
			doubts = append(doubts, fmt.Sprintf("Queue %.100q is of BullMQ %d, and is read as if of BullMQ %d. Compare the counts with its own.", q.name, q.version, newestBullMQ))
		}
	}
	if b.denied {
		doubts = append(doubts, "BullMQ's workers cannot be counted, so their slots take longer to learn. Give this user the rule "+bullMQACL+".")
	}
	if others := b.alsoServed(); len(others) > 0 {
		doubts = append(doubts, fmt.Sprintf("The workers' hosts also serve %.100q, which is not read. Name every queue whose jobs should wake the fleet.", others))
	}
	return doubts, err
}
