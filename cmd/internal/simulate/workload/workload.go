// Package workload makes the jobs that the simulator runs: from a named scenario, or from a user's CSV.
package workload

import (
	"slices"
	"time"
)

// Job is one job. Lists of jobs are in order of arrival.
type Job struct {
	// Arrival counts from the start of the run.
	Arrival, Duration time.Duration
	// Queue is an index into [Workload.QueueNames].
	Queue int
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
	// Trouble strikes TroubleAfter after From. One that lasts, lasts for OutageLength.
	Trouble      Trouble
	TroubleAfter time.Duration
	// Stuck adds a job at From that is counted as queued, and that no worker can claim.
	Stuck bool
	// ToZero says that the scenario is about a fleet whose minimum is 0.
	ToZero bool
	// Fleet has the settings that the scenario is about, or is nil.
	Fleet *Fleet
}

// Fleet is the settings that a scenario draws.
type Fleet struct {
	Slots, StartupSeconds, MaxInstances int
	TargetUtilization                   float64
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
	Crash   // of half the fleet
	Restart // every sampler begins anew, and its jobs go on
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
