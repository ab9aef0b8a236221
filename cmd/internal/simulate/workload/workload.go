// Package workload makes the jobs that the simulator runs: from a named scenario, or from a user's CSV.
package workload

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Job is one job. Lists of jobs are in order of arrival.
type Job struct {
	// Arrival counts from the start of the run.
	Arrival, Duration time.Duration
	// Queue is an index into [Workload.QueueNames].
	Queue int
	// Scheduled says that the store holds it, as a delayed job, before it arrives.
	Scheduled bool
}

// A Workload is what happens to a fleet in one run.
type Workload struct {
	Name string
	Jobs []Job
	// Queues names the queues, if there are several.
	Queues []string
	// From is when the thing under study begins. Earlier time is warm-up, and is not measured.
	From, Length time.Duration
	// Load is the number of busy slots that arrivals sustain at a time, batches aside. Nil is none.
	Load func(time.Duration) float64
	// PeakLoad is the nominal number of busy slots at the peak, or 0 to take it from the jobs.
	PeakLoad float64
	// Pickup is how long a ready job waits for a poll, even with slots free.
	Pickup time.Duration
	// Trouble strikes TroubleAfter after From. One that lasts, lasts for TroubleFor, or else for OutageLength.
	Trouble                  Trouble
	TroubleAfter, TroubleFor time.Duration
	// Knee is the limit of a database that all jobs share.
	Knee Knee
	// Unserved adds so many old jobs at From, in a further queue that no worker takes from. They are not measured.
	Unserved int
	// Stuck adds a job at From that is counted as queued, and that no worker can claim.
	Stuck bool
	// ToZero says that the scenario is about a fleet whose minimum is 0.
	ToZero bool
	// Fleet has the settings that the scenario is about, or is nil.
	Fleet *Fleet
}

// Fleet is what a scenario draws.
type Fleet struct {
	Slots, StartupSeconds, MaxInstances int

	// Shape is "step", "wave" or "batch". Low and High are loads, in busy slots.
	Shape     string
	Low, High float64
	// MeanJob and Sigma are as in a [Stream].
	MeanJob time.Duration
	Sigma   float64
}

// A Knee is the number of Jobs at once past which all slow down, so that together they get no more done. 0 is none.
type Knee struct {
	Jobs float64
	// Collapses has them get less done: half as much at four times the knee.
	Collapses bool
	// Lasts is how long after From the limit goes, or 0 for never.
	Lasts time.Duration
}

// Speed is each job's, as a share of its full speed.
func (k Knee) Speed(running int) float64 {
	if k.Jobs == 0 || float64(running) <= k.Jobs {
		return 1
	}
	share := k.Jobs / float64(running)
	if k.Collapses {
		return share * math.Sqrt(share)
	}
	return share
}

// Trouble is something that goes wrong, or changes, apart from the load.
type Trouble int

// The troubles.
const (
	NoTrouble Trouble = iota
	StoreOutage
	MonitoringOutage
	MuteWorkers // only the watcher's pushes arrive
	PartlyMute  // three workers in four are not heard
	Rollout
	Crash      // of half the fleet
	Restart    // every sampler begins anew, and its jobs go on
	Stall      // no job makes progress
	NoCapacity // the platform can replace instances, but add none
	DeadClaims // the store counts the jobs of workers that died long ago as running
	CrashLoop  // workers crash as they take a job, and leave their claims
	WatcherDown
)

// OutageLength is how long an outage lasts.
const OutageLength = 30 * time.Minute

// warmUp lets samplers and alarms gather the history that a running fleet has.
const warmUp = 5 * time.Minute

// QueueNames has at least one name.
func (w Workload) QueueNames() []string {
	if len(w.Queues) == 0 {
		return []string{"default"}
	}
	return w.Queues
}

// TroubleLength is how long the trouble lasts.
func (w Workload) TroubleLength() time.Duration { return cmp.Or(w.TroubleFor, OutageLength) }

// MeanJobs has each queue's mean job, or 0 for a queue that has none.
func (w Workload) MeanJobs() []time.Duration {
	means, counts := make([]time.Duration, len(w.QueueNames())), make([]time.Duration, len(w.QueueNames()))
	for _, job := range w.Jobs {
		means[job.Queue] += job.Duration
		counts[job.Queue]++
	}
	for i := range means {
		means[i] /= max(counts[i], 1)
	}
	return means
}

// LoadAt is Load, or 0 without one.
func (w Workload) LoadAt(t time.Duration) float64 {
	if w.Load == nil {
		return 0
	}
	return w.Load(t)
}

// Later returns the workload after more warm-up. It must have no Load.
func (w Workload) Later(by time.Duration) Workload {
	w.From, w.Length, w.Jobs = w.From+by, w.Length+by, slices.Clone(w.Jobs)
	for i := range w.Jobs {
		w.Jobs[i].Arrival += by
	}
	return w
}

// Recorded makes a workload of a user's jobs, which must not be empty. The fleet starts at its minimum,
// and the run goes on for half an hour after the last job could have ended.
func Recorded(name string, jobs []Job) Workload {
	w := Workload{Name: name, Jobs: jobs}
	for _, job := range jobs {
		w.Length = max(w.Length, job.Arrival+job.Duration+30*time.Minute)
	}
	return w.Later(warmUp)
}
