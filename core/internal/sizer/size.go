package sizer

import "math"

// Size is a number of instances, with what it rests on.
type Size struct {
	// Known is false while the sizer knows too little to speak. Only Backlog holds then.
	Known     bool
	Instances int
	Reason    Reason
	// Steady and Surge are the instances that the arrivals and the backlog need.
	Steady, Surge float64
	Startup       Estimate
	// Queues has those with jobs, pool by pool.
	Queues   []QueueSize
	Warnings []Warning
	// Backlog says that some queue has one, and Overdue is the most seconds by which a wait exceeds its target.
	Backlog    bool
	Overdue    float64
	Bottleneck bool
}

// QueueSize is what is believed of one queue.
type QueueSize struct {
	Name                          string
	Queued, Running, Wait, Target float64
	Backlog                       bool
	Job, Slots                    Estimate
	// Arrivals and Throughput are in jobs a second. Forecast is the jobs that will arrive within a start-up.
	Arrivals, Throughput, Forecast Estimate
	// Growth is the backlog's, in jobs a second. Left is the jobs that will be queued when an instance asked for now is ready.
	Growth, Left float64
}

// Reason names the rule that decided a size.
type Reason string

// The reasons, which core.Size describes.
const (
	Steady     Reason = "steady"
	Backlog    Reason = "backlog"
	Capped     Reason = "capped"
	Forecast   Reason = "forecast"
	Measuring  Reason = "measuring"
	Late       Reason = "late"
	Bottleneck Reason = "bottleneck"
	Held       Reason = "held"
	Awake      Reason = "awake"
	Idle       Reason = "idle"
)

// An Estimate is a number with its origin.
type Estimate struct {
	Value float64
	From  Origin
}

// Origin says where an estimate came from.
type Origin string

// The origins, which core.Estimate describes.
const (
	Measured    Origin = "measured"
	FromStore   Origin = "store"
	FromWorker  Origin = "worker"
	FromSetting Origin = "setting"
	Guessed     Origin = "guess"
	Unknown     Origin = "unknown"
)

// A Warning is something that is wrong at present.
type Warning struct {
	Trouble Trouble
	// Queue is empty if it is about the whole fleet.
	Queue string
	// Stated and Found are a setting and the truth, or for other troubles what was expected and what there is.
	Stated, Found float64
}

// Trouble is the kind of a warning.
type Trouble int

// The troubles.
const (
	WrongSlots Trouble = iota
	WrongStartup
	WrongJobDuration
	QueueUnserved
	AtBottleneck
	DeadClaims
	NotFollowing
)

// A setting is contradicted if the truth differs by more than these factors. Start-ups vary, and jobs vary more.
const slotsTolerance, startupTolerance, jobTolerance = 1.2, 2, 3

func explain(f fleetEstimate, planned need, d decision, known bool, settings *Settings) Size {
	size := Size{
		Known: known, Instances: d.instances, Reason: d.reason, Steady: planned.steady, Surge: planned.backlog,
		Startup: Estimate{max(f.lead.Value-settings.signalDelay(), 1), f.lead.From}, Backlog: f.anyQueue(inBacklog), Bottleneck: d.bottleneck,
	}
	warn := func(wrong bool, w Warning) {
		if wrong {
			size.Warnings = append(size.Warnings, w)
		}
	}
	differs := func(stated, found, tolerance float64) bool {
		return stated > 0 && math.Abs(math.Log(found/stated)) > math.Log(tolerance)
	}
	for _, p := range f.pools {
		named := "" // a pool goes by its first queue, if there are several
		if len(f.pools) > 1 {
			named = p.queues[0].name
		}
		warn(p.slots.From != Guessed && differs(p.stated, p.slots.Value, slotsTolerance), Warning{WrongSlots, named, p.stated, p.slots.Value})
		warn(p.deadClaims >= 1, Warning{DeadClaims, named, p.running, p.running + p.deadClaims})
		for _, q := range p.queues {
			warn(q.job.isFact() && differs(settings.JobDuration, q.job.Value, jobTolerance), Warning{WrongJobDuration, q.name, settings.JobDuration, q.job.Value})
			warn(q.unserved, Warning{QueueUnserved, q.name, 0, q.queued})
			if q.queued+q.running+q.recent.ended > 0 {
				size.Queues = append(size.Queues, q.explain(f, p))
			}
			if q.backlog && !q.unserved {
				size.Overdue = max(size.Overdue, q.wait-q.target)
			}
		}
	}
	stated := settings.Startup + settings.signalDelay()
	warn(f.lead.isFact() && differs(stated, f.lead.Value, startupTolerance), Warning{WrongStartup, "", settings.Startup, size.Startup.Value})
	warn(d.bottleneck, Warning{AtBottleneck, "", max(planned.steady, planned.backlog), float64(d.instances)})
	warn(f.ignored, Warning{NotFollowing, "", float64(f.size()), f.serving})
	return size
}

func (e Estimate) isFact() bool { return e.From == Measured || e.From == FromStore }

func (q queueEstimate) explain(f fleetEstimate, p poolEstimate) QueueSize {
	rates := Measured
	if !q.counted {
		rates = Guessed
	}
	size := QueueSize{
		Name: q.name, Queued: q.queued, Running: q.running, Wait: q.wait, Target: q.target, Backlog: q.backlog, Job: q.job, Slots: p.slots,
		Arrivals: Estimate{q.recent.arrived, rates}, Throughput: Estimate{q.recent.ended, rates}, Forecast: Estimate{0, Unknown},
	}
	if q.foundedJob == 0 && q.job.From == Measured { // on a few jobs, or on ends that were inferred
		size.Job.From = Guessed
	}
	for _, b := range q.upcoming {
		if b.at <= f.at+f.lead.Value {
			if size.Forecast = (Estimate{size.Forecast.Value + b.jobs, Measured}); b.scheduled {
				size.Forecast.From = FromStore
			}
		}
	}
	if q.backlog {
		size.Growth, size.Left = q.recent.arrived-q.recent.ended, max(q.queued-q.recent.ended*f.lead.Value, 0)
	}
	return size
}
