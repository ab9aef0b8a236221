package simulate

import (
	"errors"
	"slices"
	"time"

	"github.com/scalesignal/scalesignal/core"
)

// unservedQueue is the name of the queue that has the workload's unserved jobs.
const unservedQueue = "unserved"

// depths is what the store tells of the fleet's own queues.
func (s *simulation) depths() ([]core.QueueDepth, error) {
	if s.store.unreadable {
		return nil, errors.New("the store is down")
	}
	depths := make([]core.QueueDepth, len(s.store.queues))
	for i, q := range s.store.queues {
		unreported := s.unreported(q)
		depth := core.QueueDepth{
			Queue: q.name, Pool: q.pool.name, Queued: int64(q.queued()), Running: int64(q.running - unreported.started + unreported.ended),
			OldestQueued: s.store.oldest(q), Ended: int64(q.ended - unreported.ended), Workers: int64(s.count(takesJobs)), JobDuration: q.lengths.mean(),
		}
		if depth.Slots = depth.Workers * int64(q.pool.slots); s.store.TellsDue {
			depth.Due = q.due(s.clock.now())
		}
		if i == 0 && s.store.stuckSince != nil {
			depth.Queued++
			depth.OldestQueued = max(depth.OldestQueued, s.clock.now()-*s.store.stuckSince, 1)
		}
		depths[i] = s.store.tell(depth)
	}
	return depths, nil
}

// allDepths adds the unserved queue, as a sampler that names no queues reads it. Its jobs are an hour old at first.
func (s *simulation) allDepths() ([]core.QueueDepth, error) {
	depths, err := s.depths()
	if err == nil && s.store.unserved > 0 {
		depths = append(depths, s.store.tell(core.QueueDepth{Queue: unservedQueue, Queued: int64(s.store.unserved), OldestQueued: time.Hour + s.clock.now()}))
	}
	return depths, err
}

// tell leaves out of the truth what the store does not know.
func (s Store) tell(depth core.QueueDepth) core.QueueDepth {
	depth.EndedKnown, depth.WorkersKnown = !s.NoEnded, s.TellsWorkers
	if s.NoEnded {
		depth.Ended = 0
	}
	if s.NoAges {
		depth.OldestQueued = 0
	}
	if !s.TellsWorkers {
		depth.Workers = 0
	}
	if !s.TellsSlots {
		depth.Slots = 0
	}
	if !s.TellsLengths {
		depth.JobDuration = 0
	}
	if limit := int64(s.MaxQueued); limit > 0 && depth.Queued >= limit {
		depth.Queued, depth.QueuedCapped = limit, true
	}
	return depth
}

// due rounds the scheduled jobs' times up to ten seconds, as a source may.
func (q *queue) due(now time.Duration) (due []core.DueJobs) {
	const step = 10 * time.Second
	readyBy := func(in time.Duration) int {
		n, _ := slices.BinarySearch(q.scheduled, now+in+1)
		return n
	}
	for in := step; in <= core.DueHorizon; in += step {
		if jobs := readyBy(in) - readyBy(in-step); jobs > 0 {
			due = append(due, core.DueJobs{In: in, Jobs: int64(jobs)})
		}
	}
	return due
}
