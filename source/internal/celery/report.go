package celery

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/scalesignal/scalesignal/source/internal/length"
)

// convincingBlocks is how many late heartbeats, each after a task, prove that tasks block them. One could be a busy machine.
const convincingBlocks = 2

// A Report is what has been heard up to one instant.
type Report struct {
	// Deaf, if not empty, says why some workers may be missing, and how to fix that.
	Deaf string
	// Heard has the sorted names of all live workers, in a pool or not.
	Heard []string
	Pools map[string]Pool
}

// A Pool is workers that serve the same queues. A heartbeat names no queue, so their tasks are counted together.
type Pool struct {
	// Live workers send heartbeats. Silent ones have stopped without an offline event: they are dead, paused or blocked.
	Live, Silent []Worker
	// Misheard, if not empty, says why the heartbeats do not give the running tasks, and how to fix that.
	Misheard string
	// Ended counts the tasks that were heard to end, and TaskLength is the mean of the latest. Zero means unknown.
	Ended      int64
	TaskLength time.Duration
	// MostActive is the most tasks that one worker has been heard to run.
	MostActive int64
}

// A Worker is a worker as of its last heartbeat.
type Worker struct {
	Name    string
	Active  int64
	HeardAt time.Time
}

// Active sums the tasks that the workers run.
func Active(workers []Worker) (tasks int64) {
	for _, worker := range workers {
		tasks += worker.Active
	}
	return tasks
}

// HoldsOnlyRunning guesses whether the unacknowledged messages are the running tasks, as with acks_late, which no broker shows.
// A wrong guess is harmless: the messages are then prefetched, so no new worker could take them.
func HoldsOnlyRunning(ready, unacknowledged, active int64) bool {
	return ready == 0 && unacknowledged == active
}

// history is a pool's totals, including those of workers that have left.
type history struct {
	work
	length length.Mean
}

func (h *history) add(w work) {
	h.ended, h.blocks, h.mostActive = h.ended+w.ended, h.blocks+w.blocks, max(h.mostActive, w.mostActive)
	h.length.Add(w.busy.Seconds(), float64(w.ended))
}

func (h *history) pool() Pool {
	pool := Pool{Ended: h.ended, MostActive: h.mostActive}
	if h.ended > 0 {
		// Tasks that no heartbeat caught running are short, and not of unknown length.
		pool.TaskLength = max(h.length.Value(), time.Millisecond)
	}
	if h.blocks >= convincingBlocks && h.mostActive == 0 {
		pool.Misheard = "workers send no heartbeat while they run a task, as with --pool solo. Use another pool, or acks_late"
	}
	return pool
}

func (h *heartbeats) report(now time.Time, poolOf func(worker string) string) Report {
	for _, history := range h.pools {
		history.length.Age(now.Sub(h.reportedAt))
	}
	h.reportedAt = now
	h.credit(poolOf)
	h.prune(now)
	report := Report{Pools: map[string]Pool{}}
	for name, history := range h.pools {
		report.Pools[name] = history.pool()
	}
	for _, name := range slices.Sorted(maps.Keys(h.workers)) {
		record, pool := h.workers[name], report.Pools[poolOf(name)]
		switch worker := (Worker{name, record.active, record.heardAt}); {
		case record.offline:
		case now.After(record.expires()):
			pool.Silent = append(pool.Silent, worker)
		default:
			pool.Live, report.Heard = append(pool.Live, worker), append(report.Heard, name)
			if now.Before(record.sharedUntil) {
				pool.Misheard = fmt.Sprintf("several workers are named %.100q. Give each its own name, with --hostname", name)
			}
		}
		report.Pools[poolOf(name)] = pool
	}
	delete(report.Pools, "")
	switch {
	case now.Before(h.warmAt()):
		report.Deaf = "it is too soon to have heard every worker"
	case now.Sub(h.garbledAt) < missedBeats*h.slowest:
		report.Deaf = "some heartbeats cannot be read. Set event_serializer to json"
	}
	return report
}

// credit moves each worker's counts into its pool's totals. They stay with the worker until its pool is known.
func (h *heartbeats) credit(poolOf func(worker string) string) {
	for name, worker := range h.workers {
		pool := poolOf(name)
		if pool == "" {
			continue
		}
		if h.pools[pool] == nil {
			h.pools[pool] = &history{}
		}
		h.pools[pool].add(worker.unreported)
		worker.unreported = work{}
		h.workers[name], h.slowest = worker, max(h.slowest, worker.interval)
	}
}
