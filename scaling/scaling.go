// Package scaling is the arithmetic that turns a fleet's numbers into a size.
//
// It is the reference that each cloud's reading is held to. Every answer comes with a second result
// that is false when the answer is unknown, in which case a fleet must keep its size.
package scaling

import (
	"math"
	"time"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/internal/lookback"
)

// A Reading holds a fleet's unlabelled gauges by name, each combined across instances by its statistic.
// A gauge that no instance reported is absent, which is not zero.
type Reading map[string]float64

// LastHeard is the one key of a [Reading] that is no gauge: the sum of each worker's last waiting and busy
// jobs in the past hour. It is there only while some worker reports, and the store counts more jobs as running.
const LastHeard = "workers.last_heard"

// Window is how long an instance that samples at this interval counts after its last snapshot.
// It allows for two lost pushes and for ingestion.
func Window(interval time.Duration) time.Duration { return 3*interval + 15*time.Second }

// Combine reads a fleet at a time from snapshots in any order, repeats included. Each instance counts
// once, by its newest snapshot, unless that is final or a [Window] old. Other fleets are ignored.
// Give it an hour's snapshots, so that it knows of workers that have gone quiet.
func Combine(fleet string, at time.Time, snapshots []core.Snapshot) Reading {
	newest := map[string]core.Snapshot{}
	for _, s := range snapshots {
		if s.Fleet != fleet || s.Time.After(at) {
			continue
		}
		if known, ok := newest[s.Instance]; !ok || s.Time.After(known.Time) || s.Time.Equal(known.Time) && !known.Final {
			newest[s.Instance] = s
		}
	}
	reading, lastHeard := Reading{}, 0.0
	for _, s := range newest {
		if s.Final || at.Sub(s.Time) >= lookback.LastHeard {
			continue
		}
		for _, point := range s.Points {
			if point.Name == core.MetricJobsWaiting || point.Name == core.MetricSlotsBusy {
				lastHeard += point.Value
			}
			if point.Kind == core.Gauge && len(point.Labels) == 0 && at.Sub(s.Time) < Window(s.Interval) {
				reading.add(point)
			}
		}
	}
	if _, workersReport := reading[core.MetricSlotsBusy]; workersReport && reading[core.MetricRunning] > lastHeard {
		reading[LastHeard] = lastHeard
	}
	return reading
}

func (r Reading) add(point core.Point) {
	if known, ok := r[point.Name]; ok && point.Statistic == core.Maximum {
		r[point.Name] = max(known, point.Value)
	} else {
		r[point.Name] = known + point.Value
	}
}

// Demand is the number of jobs that need a slot: those queued, and the greater of what the workers hold
// and what the store counts as running. So workers that have gone quiet cannot make it low. Claims can
// outlive their workers, so the store's count is believed only up to [LastHeard], or 1.
//
// It is unknown if no instance could read the store, or if neither the store nor any worker tells what is running.
func (r Reading) Demand() (demand float64, known bool) {
	queued, storeRead := r[core.MetricQueued]
	running, counted := r[core.MetricRunning]
	busy, workersReport := r[core.MetricSlotsBusy]
	if !storeRead || !counted && !workersReport {
		return 0, false
	}
	if lastHeard, ok := r[LastHeard]; ok {
		running = min(running, max(lastHeard, 1))
	}
	return queued + max(r[core.MetricJobsWaiting]+busy, running), true
}

// Idle reports whether Demand and leases are zero. It is unknown when Demand is.
func (r Reading) Idle() (idle, known bool) {
	demand, known := r.Demand()
	return known && demand == 0 && r[core.MetricLeasesHeld] == 0, known
}

// DesiredInstances is Demand / slots / target, rounded up, and at least 1 unless the fleet is Idle.
// It is unknown when Demand is, and unless slots is positive and target is above 0 and at most 1.
func (r Reading) DesiredInstances(slots int, target float64) (instances int, known bool) {
	demand, known := r.Demand()
	if sized := slots > 0 && target > 0 && target <= 1; !known || !sized {
		return 0, false
	}
	if idle, _ := r.Idle(); idle {
		return 0, true
	}
	// Without it, 168 jobs on 8 slots at 0.7 would round up from 30.000000000000004.
	const roundingError = 1e-9
	return int(min(max(math.Ceil(demand/float64(slots)/target-roundingError), 1), math.MaxInt32)), true
}
