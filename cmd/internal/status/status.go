// Package status builds a watcher's answer to GET /status, and renders it as text or HTML.
package status

import (
	"slices"
	"sync"
	"time"

	"github.com/scalesignal/scalesignal/core"
)

// HistoryLength is how far back a status goes.
const HistoryLength = 6 * time.Hour

// Status holds counts and names, and no secret or content of a job.
type Status struct {
	Setup
	// Time is that of the newest read.
	Time time.Time `json:"time"`
	// Size is nil when there is none. NoSize then says why.
	Size   *core.Size `json:"size"`
	NoSize string     `json:"no_size,omitempty"`
	// TargetMet says whether every waiting job is within its target. It is nil if the waits are unknown.
	TargetMet *bool `json:"target_met"`
	// Warnings are about the size, the store and the set-up.
	Warnings []core.Warning `json:"warnings"`
	// History has a point for each read, the oldest first.
	History []Point `json:"history"`
}

// Setup is what does not change while a watcher runs.
type Setup struct {
	Fleet   string `json:"fleet"`
	Version string `json:"version"`
	// Shadow says that the size is published nowhere.
	Shadow          bool    `json:"shadow"`
	IntervalSeconds float64 `json:"interval_seconds"`
	// The bounds are 0 if the watcher was not told of them.
	MinInstances int `json:"min_instances"`
	MaxInstances int `json:"max_instances"`
}

// A Point is the fleet at one read. A nil field was unknown.
type Point struct {
	Time      time.Time `json:"time"`
	Instances *int      `json:"instances"`
	Workers   *int64    `json:"workers"`
	Queued    *int64    `json:"queued"`
	Running   *int64    `json:"running"`
	// The wait and the target are those of the queue that is nearest to its target, or furthest past it.
	WaitSeconds   *float64 `json:"wait_seconds"`
	TargetSeconds float64  `json:"target_seconds"`
}

func (p Point) isLate() bool { return p.WaitSeconds != nil && *p.WaitSeconds > p.TargetSeconds }

// An Observation is the outcome of one read.
type Observation struct {
	Time time.Time
	// Failed says that the store could not be read.
	Failed bool
	Depths []core.QueueDepth
	// Size is nil when there is none.
	Size *core.Size
	// Warnings are added to those in Size.
	Warnings []core.Warning
}

// A Keeper turns a watcher's reads into its status. It is safe for concurrent use.
type Keeper struct {
	sizing core.Sizing
	mu     sync.Mutex
	status Status
}

// NewKeeper returns a Keeper that compares waits with the targets in sizing.
func NewKeeper(setup Setup, sizing core.Sizing) *Keeper {
	return &Keeper{sizing: sizing, status: Status{Setup: setup, NoSize: "the store has not been read yet"}}
}

// Observe updates the status from the newest read.
func (k *Keeper) Observe(o Observation) {
	point := k.newPoint(o)
	k.mu.Lock()
	defer k.mu.Unlock()
	s := &k.status
	s.Time, s.Size, s.NoSize, s.TargetMet, s.Warnings = point.Time, o.Size, "", nil, o.Warnings
	switch {
	case o.Size != nil:
		s.Warnings = slices.Concat(o.Size.Warnings, o.Warnings)
	case o.Failed:
		s.NoSize = "the store cannot be read"
	case point.Running == nil:
		s.NoSize = "the store cannot count running jobs"
	default:
		s.NoSize = "the watcher is in its first minutes, and does not know the fleet yet"
	}
	if point.WaitSeconds != nil {
		s.TargetMet = new(!point.isLate())
	}
	// A clock that was set back leaves points in the future.
	s.History = append(slices.DeleteFunc(s.History, func(p Point) bool {
		return point.Time.Sub(p.Time) > HistoryLength || p.Time.After(point.Time)
	}), point)
}

// Status returns a copy. Its lists are never nil, so that JSON has no null for them.
func (k *Keeper) Status() Status {
	k.mu.Lock()
	defer k.mu.Unlock()
	s := k.status
	s.Warnings, s.History = append([]core.Warning{}, s.Warnings...), append([]Point{}, s.History...)
	return s
}

func (k *Keeper) newPoint(o Observation) Point {
	p := Point{Time: o.Time.UTC().Truncate(time.Second), TargetSeconds: k.sizing.TargetWait.Seconds()}
	if o.Failed {
		return p
	}
	var queued, running int64
	p.Queued, p.Running = &queued, &running
	for _, d := range o.Depths {
		if queued, running = queued+d.Queued, running+d.Running; d.RunningUnknown {
			p.Running = nil
		}
		if d.WorkersKnown && (p.Workers == nil || d.Workers > *p.Workers) {
			p.Workers = new(d.Workers)
		}
	}
	if o.Size != nil {
		p.Instances = new(o.Size.Instances)
	}
	if queues, known := k.waits(o); known {
		p.WaitSeconds = new(0.0)
		if worst, found := mostPressed(queues); found {
			p.WaitSeconds, p.TargetSeconds = new(worst.WaitSeconds), worst.TargetSeconds
		}
	}
	return p
}

// waits returns each queue's wait and target. It prefers the size's figures, which exist even if the store gives no ages.
func (k *Keeper) waits(o Observation) (queues []core.QueueSize, known bool) {
	if o.Size != nil {
		return o.Size.Queues, true
	}
	for _, d := range o.Depths {
		if d.Queued > 0 && d.OldestQueued == 0 {
			return nil, false
		}
		target := k.sizing.TargetWait
		if own := k.sizing.PerQueue[d.Queue].TargetWait; own > 0 {
			target = own
		}
		queues = append(queues, core.QueueSize{WaitSeconds: d.OldestQueued.Seconds(), TargetSeconds: target.Seconds()})
	}
	return queues, true
}

// mostPressed returns the queue that has used the greatest share of its target, if any job waits.
func mostPressed(queues []core.QueueSize) (worst core.QueueSize, found bool) {
	for _, q := range queues {
		if q.WaitSeconds > 0 && (!found || q.WaitSeconds*worst.TargetSeconds > worst.WaitSeconds*q.TargetSeconds) {
			worst, found = q, true
		}
	}
	return worst, found
}
