// Package celery counts the tasks that Celery's workers run, from the heartbeats that they publish on any broker.
package celery

import (
	"encoding/json"
	"maps"
	"time"
)

const (
	defaultInterval = 2 * time.Second
	// A worker is silent after this many missed heartbeats. A busy machine delays a few,
	// and a count that is high for some seconds harms less than one that is low.
	missedBeats = 10
	// A silent worker is remembered for this long, since one that a task has blocked comes back.
	silenceMemory = time.Hour
	// maxWorkers bounds the memory that a channel's publishers can take.
	maxWorkers = 10_000
)

// heartbeats is what one unbroken subscription has heard. It has no I/O and no clock.
type heartbeats struct {
	since                 time.Time
	workers               map[string]record
	pools                 map[string]*history
	slowest               time.Duration // the longest interval of any worker in a pool
	garbledAt, reportedAt time.Time
}

// A record is a worker's latest heartbeat.
type record struct {
	active, finished int64
	pid              int
	interval         time.Duration
	sent             float64 // the time of its last regular heartbeat, by its own clock
	heardAt          time.Time
	sharedUntil      time.Time // until then, several workers are assumed to share this name
	offline          bool
	unreported       work
}

func (r record) expires() time.Time { return r.heardAt.Add(missedBeats * r.interval) }

// work is what some heartbeats have shown.
type work struct {
	ended      int64
	busy       time.Duration // summed over the tasks
	mostActive int64
	blocks     int // heartbeats that a task held up
}

type event struct {
	Type, Hostname  string
	PID             int
	Timestamp, Freq float64
	// Processed counts the tasks that have started.
	Active, Processed *int64
}

func newHeartbeats(now time.Time) *heartbeats {
	return &heartbeats{since: now, workers: map[string]record{}, pools: map[string]*history{}, slowest: defaultInterval}
}

func (h *heartbeats) hear(now time.Time, body []byte) {
	var e event
	ok := json.Unmarshal(body, &e) == nil && e.Active != nil && e.Processed != nil && *e.Active >= 0
	last, known := h.workers[e.Hostname]
	if !ok || !known && len(h.workers) >= maxWorkers {
		h.garbledAt = now
		return
	}
	worker := record{
		active: *e.Active, finished: *e.Processed - *e.Active, pid: e.PID, heardAt: now,
		interval:    time.Duration(min(max(e.Freq, 0.01), 3600) * float64(time.Second)),
		sharedUntil: last.sharedUntil, unreported: last.unreported,
	}
	switch e.Type {
	case "worker-offline":
		worker.sent, worker.offline = last.sent, !now.Before(worker.sharedUntil)
		worker.interval = max(worker.interval, last.interval)
	case "worker-heartbeat":
		// One worker's timer is never early. Of two workers with one name, one follows the other within half an interval.
		if worker.sent = e.Timestamp; known && !last.offline && worker.sent-last.sent < 0.75*worker.interval.Seconds() {
			worker.sharedUntil = worker.expires()
		}
	}

	if known && worker.pid == last.pid && !now.Before(worker.sharedUntil) {
		worker.unreported.ended += max(worker.finished-last.finished, 0)
		worker.unreported.busy += time.Duration(last.active) * now.Sub(last.heardAt)
		if worker.finished > last.finished && worker.sent-last.sent > 2*worker.interval.Seconds() && last.sent > 0 {
			worker.unreported.blocks++
		}
	}
	worker.unreported.mostActive = max(worker.unreported.mostActive, worker.active)
	h.workers[e.Hostname] = worker
}

// warmAt is when every live worker will have been heard.
func (h *heartbeats) warmAt() time.Time { return h.since.Add(h.slowest * 3 / 2) }

func (h *heartbeats) prune(now time.Time) {
	maps.DeleteFunc(h.workers, func(_ string, w record) bool {
		return now.Sub(w.expires()) > silenceMemory || w.offline && now.After(w.expires())
	})
}
