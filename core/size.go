package core

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/scalesignal/scalesignal/core/internal/sizer"
)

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
	// Queues has those with jobs queued or running, by name.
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
func (s *Sampler) Size() (Size, bool) {
	if s.sizes == nil || s.isStopping() {
		return Size{}, false
	}
	newest := s.sizes.newest.Load()
	if newest == nil || age(newest.at, s.config.Now()) > 3*s.config.Interval {
		return Size{}, false
	}
	size := newest.Size
	size.Queues = slices.Clone(size.Queues)
	return size, true
}

// A sizeKeeper feeds the sizer, and logs what it decides. Only the one read in flight calls observe.
type sizeKeeper struct {
	sizer  *sizer.Sizer
	worker *Worker
	start  time.Time
	logged int // the last size, or -1
	newest atomic.Pointer[stampedSize]
}

type stampedSize struct {
	Size
	at time.Time
}

func newSizeKeeper(config Config, worker *Worker, start time.Time) *sizeKeeper {
	return &sizeKeeper{sizer: sizer.New(config.sizerSettings()), worker: worker, start: start, logged: -1}
}

var errRunningUnknown = errors.New("the source cannot count running jobs: " +
	`give a query the column "running", a list its processing key, or RabbitMQ's consumers late acknowledgements; ` +
	`for Celery, "scalesignal check" names the cause; or set no wait target`)

// observe takes the depths of the fleet's queues.
func (k *sizeKeeper) observe(at time.Time, depths []QueueDepth, runningUnknown bool) (instances int, known, backlog bool) {
	if runningUnknown || slices.ContainsFunc(depths, func(d QueueDepth) bool { return d.RunningUnknown }) {
		k.worker.health.errorOnce("size_unknown", "there is no size for this fleet", "error", errRunningUnknown)
		k.forget()
		return 0, false, false
	}
	decided, known := k.sizer.Observe(k.newRead(at.Sub(k.start), depths))
	if !known {
		k.forget()
		return 0, false, decided.Backlog
	}
	size := exportSize(decided)
	k.newest.Store(&stampedSize{size, at})
	if size.Instances != k.logged {
		k.logged = size.Instances
		k.worker.health.logger.Info("scalesignal: the size changed", "event", "size_changed",
			"instances", size.Instances, "reason", size.Reason, "steady", size.Steady, "surge", size.Surge, "queues", size.Queues)
	}
	return size.Instances, true, decided.Backlog
}

func (k *sizeKeeper) forget() { k.newest.Store(nil) }

func (k *sizeKeeper) newRead(at time.Duration, depths []QueueDepth) sizer.Read {
	load := k.worker.pool.State()
	read := sizer.Read{
		At: at.Seconds(), Queues: map[string]sizer.Depth{}, Own: map[string]sizer.Work{},
		Busy: float64(load.Busy), Holding: load.Busy+load.Waiting+load.Leases > 0,
	}
	for _, d := range depths {
		read.Queues[d.Queue] = sizer.Depth{
			Queued: float64(d.Queued), Running: float64(d.Running), Oldest: d.OldestQueued.Seconds(),
			Ended: float64(d.Ended), EndedKnown: d.EndedKnown, Capped: d.QueuedCapped,
		}
	}
	for _, row := range k.worker.tallies.jobs.table.Rows() {
		queue := row.Info.labels[slices.IndexFunc(row.Info.labels, func(l Label) bool { return l.Key == "queue" })].Value
		read.Own[queue] = sizer.Work{Jobs: read.Own[queue].Jobs + float64(row.Count), Seconds: read.Own[queue].Seconds + row.Sum}
	}
	return read
}

func exportSize(decided sizer.Size) Size {
	round := func(x float64) float64 { return math.Round(x*1e4) / 1e4 }
	count := func(x float64) int64 { return int64(min(x, 1<<62)) }
	size := Size{
		Instances: decided.Instances, Reason: string(decided.Reason), Steady: round(decided.Steady), Surge: round(decided.Surge),
		Queues: make([]QueueSize, len(decided.Queues)),
	}
	for i, q := range decided.Queues {
		size.Queues[i] = QueueSize{
			Queue: q.Queue, Queued: count(q.Queued), Running: count(q.Running), Backlog: q.Backlog,
			JobSeconds: round(q.JobSeconds), JobFrom: string(q.JobOrigin), Growth: round(q.Growth), Left: round(q.Left),
		}
	}
	return size
}

func (c Config) sizerSettings() sizer.Settings {
	s := c.Sizing
	settings := sizer.Settings{
		TargetWait: s.TargetWait.Seconds(), Startup: s.Startup.Seconds(), Hold: cmp.Or(s.Hold.Seconds(), 300), JobDuration: s.JobDuration.Seconds(),
		Interval: c.Interval.Seconds(), Slots: float64(max(s.Slots, 1)), Utilization: cmp.Or(s.TargetUtilization, 0.7), Max: s.Max, Watcher: c.Watcher,
		PerQueue: map[string]sizer.QueueSettings{},
	}
	for name, queue := range s.PerQueue {
		settings.PerQueue[name] = sizer.QueueSettings{TargetWait: queue.TargetWait.Seconds(), Slots: float64(queue.Slots)}
	}
	return settings
}
