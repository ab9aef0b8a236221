package core

import "slices"

// Size is the number of instances that a fleet needs, and why.
type Size struct {
	Instances int `json:"instances"`
	// Reason names the rule that decided. More may be added to these:
	//
	//	steady      the jobs that keep arriving
	//	backlog     the jobs that are waiting
	//	capped      the same, of a queue that is longer than its source counts
	//	forecast    jobs that are about to arrive
	//	measuring   fewer than the waiting jobs may need, until more is known of them
	//	late        more than was planned, since jobs wait past the target
	//	bottleneck  fewer than was planned, since more instances brought no more throughput
	//	held        an earlier size, kept so as not to interrupt jobs or to pay for another start
	//	awake       one job at a time, a lease, or work in the last minutes
	//	idle        nothing, for minutes
	Reason string `json:"reason"`
	// Steady is the instances that the arriving jobs need, and Surge those that a backlog needs.
	Steady float64 `json:"steady"`
	Surge  float64 `json:"surge"`
	// Queues has those with jobs queued, running or just ended, by name.
	Queues []QueueSize `json:"queues"`
	// Startup is the seconds from asking for an instance to its first job.
	Startup Estimate `json:"startup"`
	// Warnings has what is wrong at present.
	Warnings []Warning `json:"warnings"`
}

// QueueSize is what a [Size] took from one queue.
type QueueSize struct {
	Queue   string `json:"queue"`
	Queued  int64  `json:"queued"`
	Running int64  `json:"running"`
	// Backlog says that jobs are waiting for a slot.
	Backlog bool `json:"backlog"`
	// WaitSeconds is how long the first of those has waited, and TargetSeconds how long it may.
	// Where the store gives no ages, the wait is worked out from its counts.
	WaitSeconds   float64 `json:"wait_seconds"`
	TargetSeconds float64 `json:"target_seconds"`
	// JobSeconds is the mean job. JobFrom is its origin, as in [Estimate], except that "store" also
	// stands for a length that was measured from the store's counts.
	JobSeconds float64 `json:"job_seconds"`
	JobFrom    string  `json:"job_from"`
	// Slots is how many of the queue's jobs one instance runs at once.
	Slots Estimate `json:"slots"`
	// Arrivals and Throughput are the jobs that become ready, and those that end, in a second.
	Arrivals   Estimate `json:"arrivals"`
	Throughput Estimate `json:"throughput"`
	// Forecast is the jobs that will arrive before an instance asked for now is ready.
	Forecast Estimate `json:"forecast"`
	// Growth is the backlog's, in jobs a second.
	Growth float64 `json:"growth"`
	// Left is the jobs that will still be queued when an instance asked for now is ready.
	Left float64 `json:"left"`
}

// An Estimate is a number that a [Size] rests on.
type Estimate struct {
	Value float64 `json:"value"`
	// From is its origin. More may be added to these:
	//
	//	measured  from the store's counts over time
	//	store     the store states it
	//	worker    this process's own slots or jobs
	//	setting   the user's word, or its default, which nothing has yet borne out
	//	guess     the reads only set a bound
	//	unknown   nothing tells, and Value means nothing
	From string `json:"from"`
}

// A Warning is something that keeps a fleet from its target, or from its least cost.
type Warning struct {
	// Event is as in the log: "setting_contradicted", "queue_unserved", "bottleneck", "dead_claims" or
	// "fleet_not_following". More may be added.
	Event string `json:"event"`
	// Queue is empty if it is about the whole fleet.
	Queue string `json:"queue,omitempty"`
	// Message says what is wrong, and Fix what to do about it. Neither holds a queue's name.
	Message string `json:"message"`
	Fix     string `json:"fix"`
}

// Size returns the size from the newest read of the store, without I/O. It is false without
// [Config.Sizing], if that read failed or is three intervals old, and while the sampler is too new to
// know the fleet: for Startup plus an interval and 10 s, and outside a backlog for five minutes.
// It is also false in a worker under [Sizing.WatcherOnly].
func (s *Sampler) Size() (Size, bool) {
	if s.sizes == nil || s.isStopping() {
		return Size{}, false
	}
	newest := s.sizes.newest.Load()
	if newest == nil || age(newest.at, s.config.Now()) > 3*s.config.Interval {
		return Size{}, false
	}
	size := newest.Size
	size.Queues, size.Warnings = slices.Clone(size.Queues), slices.Clone(size.Warnings)
	return size, true
}
