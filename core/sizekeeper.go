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

var (
	errRunningUnknown = errors.New("the source cannot count running jobs: " +
		`give a query the column "running", a list its processing key, or RabbitMQ's consumers late acknowledgements; ` +
		`for Celery, "scalesignal check" names the cause; or set no wait target`)
	errJobsNotInStore = errors.New("jobs wait in Worker.Do that the store shows neither as queued nor as running: " +
		`leave each job in the store until it ends, or use policy = "demand", which counts the jobs that wait in workers`)
)

const (
	// hiddenReads is how many reads in a row must miss a worker's jobs. One may, since the two are not counted at one instant.
	hiddenReads = 3
	// hiddenFor is how long there is then no size. The jobs would be missed again at the next rush.
	hiddenFor = time.Hour
)

// A sizeKeeper feeds the sizer, and logs what it decides. Only the one read in flight calls observe.
type sizeKeeper struct {
	config Config
	sizer  *sizer.Sizer
	worker *Worker
	start  time.Time
	newest atomic.Pointer[stampedSize]

	last       int // the last size, or -1
	warnings   warningLog
	ownJobs    float64
	pushErrors uint64
	// missed counts the reads in a row that lacked this worker's jobs. Until hiddenUntil, that leaves no size.
	missed      int
	hiddenUntil time.Time
}

type stampedSize struct {
	Size
	at time.Time
}

func newSizeKeeper(config Config, worker *Worker, start time.Time) *sizeKeeper {
	return &sizeKeeper{config: config, sizer: sizer.New(config.sizerSettings()), worker: worker, start: start, last: -1}
}

// observe takes the depths of the fleet's queues, in order of name. Urgent is as in [Snapshot].
func (k *sizeKeeper) observe(at time.Time, depths []QueueDepth, runningUnknown bool) (decided sizer.Size, urgent bool) {
	if err := k.unsizable(at, depths, runningUnknown); err != nil {
		k.worker.health.errorOnce("size_unknown", "there is no size for this fleet", "error", err)
		k.forget()
		return sizer.Size{}, false
	}
	if decided = k.sizer.Observe(k.newRead(at, depths)); !decided.Known {
		k.forget()
		return decided, false
	}
	size, logger := exportSize(decided), k.worker.health.logger
	size.Warnings = k.warnings.standing(at, decided.Warnings, logger)
	k.newest.Store(&stampedSize{size, at})
	changed := size.Instances != k.last
	if k.last = size.Instances; changed {
		logger.Info("scalesignal: the size changed", "event", "size_changed",
			"instances", size.Instances, "reason", size.Reason, "steady", size.Steady, "surge", size.Surge, "queues", size.Queues)
	}
	// One worker's change would be alone in its period, and pass for the whole fleet's maximum. All of them see a forecast.
	return decided, changed && k.config.Watcher || decided.Reason == sizer.Forecast
}

func (k *sizeKeeper) forget() { k.newest.Store(nil) }

// unsizable says why the store's counts are not all of the fleet's work, if they are not.
func (k *sizeKeeper) unsizable(at time.Time, depths []QueueDepth, runningUnknown bool) error {
	var jobs float64
	for _, d := range depths {
		jobs, runningUnknown = jobs+float64(d.Queued)+float64(d.Running), runningUnknown || d.RunningUnknown
	}
	if runningUnknown {
		return errRunningUnknown
	}
	if load := k.worker.pool.State(); load.Waiting == 0 || float64(load.Waiting+load.Busy) <= jobs {
		k.missed = 0
	} else if k.missed++; k.missed >= hiddenReads {
		k.hiddenUntil = at.Add(hiddenFor)
	}
	if at.Before(k.hiddenUntil) {
		return errJobsNotInStore
	}
	return nil
}

func (k *sizeKeeper) newRead(at time.Time, depths []QueueDepth) sizer.Read {
	own, all := k.ownWork()
	var pushErrors uint64
	for _, row := range k.worker.tallies.pushErrors.table.Rows() {
		pushErrors += row.Count
	}
	load := k.worker.pool.State()
	read := sizer.Read{
		At: at.Sub(k.start).Seconds(), Queues: make([]sizer.Depth, len(depths)),
		OwnWork: load.Busy+load.Waiting+load.Leases > 0 || all.Jobs > k.ownJobs,
		Unheard: k.config.Sizing.Shadow || pushErrors > k.pushErrors,
	}
	if load.Limit == k.config.Sizing.Slots && !load.Draining {
		read.OwnRunning = float64(load.Busy)
	}
	k.ownJobs, k.pushErrors = all.Jobs, pushErrors

	// Jobs that a worker has claimed and not begun wait for a slot as much as those in the store. Its own share stands for the fleet's.
	prefetched := float64(load.Waiting) / float64(max(load.Waiting+load.Busy, 1))
	for i, d := range depths {
		depth := importDepth(d, prefetched)
		if depth.Own = own[d.Queue]; len(depths) == 1 { // a job need not name the only queue
			depth.Own = all
		}
		read.Queues[i] = depth
	}
	return read
}

// ownWork is the jobs that have ended in this process, by queue and in all.
func (k *sizeKeeper) ownWork() (byQueue map[string]sizer.Work, all sizer.Work) {
	byQueue = map[string]sizer.Work{}
	for _, row := range k.worker.tallies.jobs.table.Rows() {
		queue := row.Info.labels[slices.IndexFunc(row.Info.labels, func(l Label) bool { return l.Key == "queue" })].Value
		byQueue[queue] = sizer.Work{Jobs: byQueue[queue].Jobs + float64(row.Count), Seconds: byQueue[queue].Seconds + row.Sum}
		all = sizer.Work{Jobs: all.Jobs + float64(row.Count), Seconds: all.Seconds + row.Sum}
	}
	return byQueue, all
}

func importDepth(d QueueDepth, prefetched float64) sizer.Depth {
	held := math.Round(prefetched * float64(d.Running))
	depth := sizer.Depth{
		Name: d.Queue, Queued: float64(d.Queued) + held, Running: float64(d.Running) - held, Capped: d.QueuedCapped, Oldest: d.OldestQueued.Seconds(),
		Ended: float64(d.Ended), EndedKnown: d.EndedKnown, JobDuration: d.JobDuration.Seconds(),
		Workers: float64(d.Workers), WorkersKnown: d.WorkersKnown, Slots: float64(d.Slots), Pool: d.Pool,
	}
	for _, due := range d.Due {
		depth.Due = append(depth.Due, sizer.Due{In: due.In.Seconds(), Jobs: float64(due.Jobs)})
	}
	return depth
}

func exportSize(decided sizer.Size) Size {
	round := func(x float64) float64 { return math.Round(x*1e4) / 1e4 }
	count := func(x float64) int64 { return int64(min(math.Round(x), 1<<62)) }
	estimate := func(e sizer.Estimate) Estimate { return Estimate{round(e.Value), string(e.From)} }
	size := Size{
		Instances: decided.Instances, Reason: string(decided.Reason), Steady: round(decided.Steady), Surge: round(decided.Surge),
		Startup: estimate(decided.Startup), Queues: make([]QueueSize, len(decided.Queues)),
	}
	for i, q := range decided.Queues {
		if q.Job.From == sizer.Measured { // the name that JobFrom has always had for it
			q.Job.From = sizer.FromStore
		}
		size.Queues[i] = QueueSize{
			Queue: q.Name, Queued: count(q.Queued), Running: count(q.Running), Backlog: q.Backlog, WaitSeconds: round(q.Wait), TargetSeconds: q.Target,
			JobSeconds: round(q.Job.Value), JobFrom: string(q.Job.From), Slots: estimate(q.Slots),
			Arrivals: estimate(q.Arrivals), Throughput: estimate(q.Throughput), Forecast: estimate(q.Forecast), Growth: round(q.Growth), Left: round(q.Left),
		}
	}
	slices.SortFunc(size.Queues, func(a, b QueueSize) int { return cmp.Compare(a.Queue, b.Queue) })
	return size
}

func (c Config) sizerSettings() sizer.Settings {
	s := c.Sizing
	settings := sizer.Settings{
		TargetWait: s.TargetWait.Seconds(), Interval: c.Interval.Seconds(), Startup: s.Startup.Seconds(), JobDuration: s.JobDuration.Seconds(),
		Slots: float64(s.Slots), Hold: s.Hold.Seconds(), Utilization: s.TargetUtilization, PerQueue: map[string]sizer.QueueSettings{},
		Min: s.Min, Max: s.Max, PlatformHold: s.PlatformHold.Seconds(), Drains: s.Drains, Watcher: c.Watcher,
	}
	for name, queue := range s.PerQueue {
		settings.PerQueue[name] = sizer.QueueSettings{TargetWait: queue.TargetWait.Seconds(), Slots: float64(queue.Slots)}
	}
	return settings
}
