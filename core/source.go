package core

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// A Source reads the depth of the queues in a shared store.
//
// Depth should make one round trip, change nothing, and return soon after its context ends. A sampler
// never calls it concurrently. It lists each queue at most once; a queue left out is empty. If it cannot
// tell, it must return an error, never zeros: zeros scale a fleet in.
//
// A source that cannot count running jobs must list even its empty queues, with RunningUnknown. If it
// cannot list them, it must be a [RunningUnknownSource].
type Source interface {
	Depth(ctx context.Context) ([]QueueDepth, error)
}

// A RunningUnknownSource is a [Source] that may have running jobs in queues that it does not list.
type RunningUnknownSource interface {
	Source
	// RunningUnknown is true if a queue that the last read left out may yet have running jobs.
	// A sampler calls it after each good read. It must do no I/O.
	RunningUnknown() bool
}

// A DoubtingSource is a [Source] that can say why a read that works might yet be wrong, as when the
// store does not let it ask whether it is a stale copy.
type DoubtingSource interface {
	Source
	// Doubts returns a sentence for each, with its fix and no secret. It is called seldom, after a good
	// read and never during one, so it may cost more than a read. Like a read, it changes nothing.
	Doubts(ctx context.Context) ([]string, error)
}

func cannotCountRunning(source Source) bool {
	blind, ok := source.(RunningUnknownSource)
	return ok && blind.RunningUnknown()
}

// SourceFunc makes a function a [Source].
type SourceFunc func(context.Context) ([]QueueDepth, error)

// Depth calls f.
func (f SourceFunc) Depth(ctx context.Context) ([]QueueDepth, error) { return f(ctx) }

// QueueDepth is the state of one queue. Nothing in it may be negative.
type QueueDepth struct {
	Queue string
	// Queued counts jobs that are ready to run and unclaimed, Running those claimed.
	Queued, Running int64
	// RunningUnknown says that the store cannot count claimed jobs.
	RunningUnknown bool
	// OldestQueued is how long the oldest queued job has been ready, by the store's clock.
	// Zero while jobs are queued means unknown.
	OldestQueued time.Duration
	// QueuedCapped says that Queued stopped at the source's limit, so that more jobs may be ready.
	QueuedCapped bool
	// Ended counts the attempts that have ended, however they did, from any origin: only its growth
	// is used, to tell how long jobs are, and a fall is taken for a reset. It counts only with EndedKnown.
	Ended      int64
	EndedKnown bool
	// Other counts further states, such as "scheduled". They add no demand.
	Other map[string]int64

	// Workers counts the live worker processes that take jobs from this queue, busy or not. It counts
	// only with WorkersKnown, and then 0 says that nobody serves the queue.
	Workers      int64
	WorkersKnown bool
	// ServedWith names the other queues that every one of those workers also takes jobs from. A source that
	// reads only some queues must list these too, and go on doing so when the workers are gone.
	ServedWith []string
	// Slots is how many of this queue's jobs those workers can run at once, in all. Zero means unknown.
	Slots int64
	// Pool names those slots. Queues that compete for the same slots have the same Pool, and each
	// reports all of them. A queue with slots of its own has a Pool of its own. Most stores leave it empty.
	Pool string
	// JobDuration is the mean time for which the jobs that ended lately held a slot. Zero means unknown.
	JobDuration time.Duration
	// Due has the delayed jobs that become ready within [DueHorizon], soonest first. None may mean unknown.
	Due []DueJobs
}

// DueHorizon is how far ahead a source looks for [QueueDepth.Due].
const DueHorizon = 10 * time.Minute

// DueJobs are delayed jobs that become ready together. A source may round In up to the next ten seconds.
type DueJobs struct {
	In   time.Duration
	Jobs int64
}

const (
	stateQueued  = "queued"
	stateRunning = "running"
)

func validateDepths(depths []QueueDepth) error {
	seen := make(map[string]bool, len(depths))
	for _, d := range depths {
		switch {
		case seen[d.Queue]:
			return fmt.Errorf("the source listed queue %.100q twice: return one entry for each queue", d.Queue)
		case d.Queued < 0 || d.Running < 0 && !d.RunningUnknown:
			return fmt.Errorf("the source gave queue %.100q a negative count: %d queued, %d running", d.Queue, d.Queued, d.Running)
		case d.Ended < 0 && d.EndedKnown:
			return fmt.Errorf("the source gave queue %.100q a negative count: %d ended", d.Queue, d.Ended)
		case d.Workers < 0 || d.Slots < 0:
			return fmt.Errorf("the source gave queue %.100q a negative count: %d workers, %d slots", d.Queue, d.Workers, d.Slots)
		case d.JobDuration < 0:
			return fmt.Errorf("the source gave queue %.100q a negative job duration, %s: use 0 for unknown", d.Queue, d.JobDuration)
		case slices.ContainsFunc(d.Due, func(due DueJobs) bool { return due.In < 0 || due.Jobs < 0 }):
			return fmt.Errorf("the source gave queue %.100q due jobs with a negative time or count: count those that are ready as queued", d.Queue)
		case d.OldestQueued < 0:
			return fmt.Errorf("the source gave queue %.100q a negative age, %s: use the store's clock and clamp at zero", d.Queue, d.OldestQueued)
		}
		seen[d.Queue] = true
		for state, count := range d.Other {
			if state == stateQueued || state == stateRunning {
				return fmt.Errorf("the source put state %q of queue %.100q in Other: use its own field", state, d.Queue)
			}
			if count < 0 {
				return fmt.Errorf("the source gave queue %.100q a negative count: %d %.100q", d.Queue, count, state)
			}
		}
	}
	return nil
}
