package sizer

// ingestion is how long a cloud takes to make a size readable.
const ingestion = 10

// Settings are valid. Those that a user may leave out are 0 then.
type Settings struct {
	TargetWait float64
	// Interval is the usual time between reads.
	Interval float64
	// Startup, JobDuration and Slots are first guesses. Startup is never 0.
	Startup, JobDuration, Slots float64
	// Hold and Utilization are limits on the plan.
	Hold, Utilization float64
	PerQueue          map[string]QueueSettings

	// Min and Max are the platform's bounds, and PlatformHold is how long it keeps instances after the size has fallen.
	Min, Max     int
	PlatformHold float64
	// Drains says that a stopped worker finishes its jobs.
	Drains bool
	// Watcher marks a process that runs no jobs, and is its fleet's only sizer.
	Watcher bool
}

// QueueSettings are one queue's departures from the fleet's.
type QueueSettings struct{ TargetWait, Slots float64 }

// signalDelay is the time from a read to the platform's acting on it.
func (s *Settings) signalDelay() float64 { return s.Interval + ingestion }

// granted is what the platform makes of a size.
func (s *Settings) granted(instances int) int {
	if s.Max > 0 {
		instances = min(instances, s.Max)
	}
	return max(instances, s.Min)
}

// A Read is the store at one time, beside this process's own work.
type Read struct {
	At float64
	// Queues has each queue once, in order of name. One that is left out is empty.
	Queues []Depth
	// OwnWork says that this process has a job or a lease, or has ended a job since the last read.
	OwnWork bool
	// OwnRunning is the jobs that run in this process, or 0 if it is draining or is not a whole instance.
	OwnRunning float64
	// Unheard says that the last size reached no platform.
	Unheard bool
}

// Depth is one queue's state. What the store cannot tell is 0.
type Depth struct {
	Name            string
	Queued, Running float64
	// Capped says that more than Queued may be ready.
	Capped bool
	// Oldest is the age of the oldest queued job.
	Oldest     float64
	Ended      float64
	EndedKnown bool

	// Workers is the live processes that serve the queue, and Slots is all of theirs that Pool names.
	Workers      float64
	WorkersKnown bool
	Slots        float64
	Pool         string

	JobDuration float64
	Due         []Due
	// Own is the queue's jobs that have ended in this process since it began.
	Own Work
}

func (d Depth) jobs() float64 { return d.Queued + d.Running }

// Due is delayed jobs that become ready In so many seconds.
type Due struct{ In, Jobs float64 }

// Work is a number of jobs, and the time that they took.
type Work struct{ Jobs, Seconds float64 }

func (w Work) plus(other Work) Work { return Work{w.Jobs + other.Jobs, w.Seconds + other.Seconds} }

func (w Work) times(factor float64) Work { return Work{w.Jobs * factor, w.Seconds * factor} }

// mean is 0 without jobs.
func (w Work) mean() float64 {
	if w.Jobs <= 0 {
		return 0
	}
	return w.Seconds / w.Jobs
}
