package core

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/scalesignal/scalesignal/internal/settings"
)

const maxPerQueue = 50

// Sizing has a sampler publish [MetricDesiredInstances]: the smallest fleet that starts each job in time.
// Only TargetWait is required. The fleet must have its queues to itself, and its source must count running jobs.
//
// Startup, JobDuration and Slots are first guesses. What the store tells replaces them, and so does what can be measured.
type Sizing struct {
	// TargetWait is how long a job may wait, from a second to a day. New instances cannot meet
	// a target shorter than Startup plus an interval and 10 s; only spare ones can.
	TargetWait time.Duration
	// Startup is the time from asking for an instance to its first job, up to an hour. The default is a minute.
	Startup time.Duration
	// JobDuration is a typical job.
	JobDuration time.Duration
	// Slots is how many jobs one instance runs at once. The default is Config.Slots, which a Watcher may also set.
	Slots int

	// Hold is the least time for which a size is kept before shrinking. The default weighs the saving against the work lost.
	Hold time.Duration
	// TargetUtilization is the greatest share of slots to keep busy under a steady load. The default is whatever meets the target.
	TargetUtilization float64
	// PerQueue has up to 50 queues that differ from the rest, by name.
	PerQueue map[string]QueueSizing

	// Min and Max are the platform's bounds. They only tell what became of a size: the gauge is not clamped.
	// The default is no bound.
	Min, Max int
	// PlatformHold is how long the platform keeps instances after the size has fallen, as Container Apps does for five minutes.
	PlatformHold time.Duration
	// Drains says that a worker finishes its jobs before the platform stops it, so that shrinking loses no work.
	Drains bool
	// WatcherOnly says that the fleet has a Watcher, which alone publishes the size. A worker then publishes none.
	WatcherOnly bool
	// Shadow says that no platform follows the size, so that nothing is learned from what the fleet does after one.
	Shadow bool
}

// QueueSizing is how one queue differs from the rest. A zero field does not differ.
type QueueSizing struct {
	TargetWait time.Duration
	// Slots is for a queue that has so many slots of its own in each worker, as River's queues do.
	Slots int
}

func (s *Sizing) clone() *Sizing {
	if s == nil {
		return nil
	}
	copied := *s
	copied.PerQueue = maps.Clone(s.PerQueue)
	return &copied
}

func (s *Sizing) fillDefaults(slots int) {
	s.Startup, s.Slots = cmp.Or(s.Startup, toDuration(settings.Startup.Default)), cmp.Or(s.Slots, max(slots, 0))
}

func (s *Sizing) validate(queues []string, check func(field string, value any, allowed string)) {
	optional := func(field string, value any, number float64, setting settings.Setting) {
		check("Sizing."+field, value, unless(number == 0, setting.Check(number)))
	}
	check("Sizing.TargetWait", s.TargetWait, settings.TargetWait.Check(s.TargetWait.Seconds()))
	optional("Startup", s.Startup, s.Startup.Seconds(), settings.Startup)
	optional("JobDuration", s.JobDuration, s.JobDuration.Seconds(), settings.JobDuration)
	optional("Slots", s.Slots, float64(s.Slots), settings.Slots)
	optional("Hold", s.Hold, s.Hold.Seconds(), settings.Hold)
	optional("TargetUtilization", s.TargetUtilization, s.TargetUtilization, settings.TargetUtilization)
	optional("Min", s.Min, float64(s.Min), settings.MinInstances)
	optional("Max", s.Max, float64(s.Max), settings.MaxInstances)
	optional("PlatformHold", s.PlatformHold, s.PlatformHold.Seconds(), settings.PlatformHold)
	check("Sizing.Min", s.Min, unless(s.Max <= 0 || s.Min <= s.Max, fmt.Sprintf("use at most the greatest size, %d", s.Max)))
	check("Sizing.PerQueue", fmt.Sprintf("%.100q", slices.Sorted(maps.Keys(s.PerQueue))), checkPerQueue(s.PerQueue, queues))
}

func checkPerQueue(perQueue map[string]QueueSizing, queues []string) string {
	if len(perQueue) > maxPerQueue {
		return fmt.Sprintf("name at most %d queues", maxPerQueue)
	}
	for _, name := range slices.Sorted(maps.Keys(perQueue)) {
		switch queue := perQueue[name]; {
		case len(queues) > 0 && !slices.Contains(queues, name):
			return fmt.Sprintf("name only the fleet's queues, which %.100q is not", name)
		case queue.TargetWait != 0 && settings.TargetWait.Check(queue.TargetWait.Seconds()) != "":
			return fmt.Sprintf("for the target of %.100q, %s", name, settings.TargetWait.Check(queue.TargetWait.Seconds()))
		case queue.Slots < 0:
			return fmt.Sprintf("for the slots of %.100q, use 1 or more, or none if it shares the rest's", name)
		}
	}
	return ""
}
