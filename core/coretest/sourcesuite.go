package coretest

import (
	"context"
	"testing"
	"time"

	"github.com/scalesignal/scalesignal/core"
)

// A SourceStore lets [RunSourceSuite] act as the producers and workers of the store that a source reads.
// Where it can, it should go through the queue library's own client.
type SourceStore interface {
	// NewSource returns another reader of the store.
	NewSource() (core.Source, error)
	// Enqueue adds a job that becomes ready after delay, which is 0 with [SourceLimits.NoDelay].
	Enqueue(ctx context.Context, queue string, delay time.Duration) error
	// Claim takes the queue's oldest ready job, of which there always is one, and returns an id that
	// no other job of the queue has. It is called concurrently.
	Claim(ctx context.Context, queue string) (id string, err error)
	// Finish ends a claimed job as a worker that succeeded would.
	Finish(ctx context.Context, queue, id string) error
	// Abandon brings a claimed job to where it would be once its worker had died and its claim had lapsed.
	Abandon(ctx context.Context, queue, id string) error
	// Purge deletes every unclaimed job of the queue.
	Purge(ctx context.Context, queue string) error
	// Elapse lets d, a few seconds, pass for every job: by moving the store's clock or its timestamps
	// by exactly d, or else by sleeping.
	Elapse(ctx context.Context, d time.Duration) error
}

// A WorkerStore is a [SourceStore] that keeps a record of live workers. Its source must then count them.
type WorkerStore interface {
	SourceStore
	// StartWorker records a live worker process that has taken no job yet, and whose queues share its slots.
	// Once stop has returned, the worker has left as one that shuts down does.
	StartWorker(ctx context.Context, slots int, queues ...string) (stop func() error, err error)
}

// SourceLimits declares what a store cannot do. The suite then requires the source to say "unknown",
// so a limit never excuses a wrong number.
type SourceLimits struct {
	// NoDelay says that a job cannot be scheduled for later.
	NoDelay bool
	// NoRunning says that claimed jobs cannot be counted. Every queue in use must be listed, with
	// RunningUnknown.
	NoRunning bool
	// NoAge says that the store does not know when a job became ready. OldestQueued must be 0.
	NoAge bool
	// Settle is how long, in real time, the counts may trail the store, as when they come from heartbeats.
	// The suite waits that long before each check, and then requires the right numbers. Meanwhile a read
	// may fail or say unknown, but each count that it gives must have been true within Settle.
	Settle time.Duration
}

// RunSourceSuite checks that a [core.Source] tells the truth about its store, with a subtest for each case.
// Each calls open for an empty store of its own that has the given queues; open may call t.Parallel.
// Ages may be off by up to a second. A source need not count ended jobs, but one that does must count them exactly.
// Likewise its workers, slots, job lengths and due jobs must be true or unknown.
func RunSourceSuite(t *testing.T, limits SourceLimits, open func(t *testing.T, queues []string) SourceStore) {
	t.Helper()
	for _, c := range sourceCases(limits) {
		t.Run(c.name, func(t *testing.T) {
			c.run(newSourceTrial(t, open(t, sourceQueues()), limits))
		})
	}
}
