package simulate

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/scalesignal/scalesignal/core"
)

// hoursPerMonth is the month of the clouds' price calculators.
const hoursPerMonth = 730

// Dollars is what so many instances cost a month.
func (c Config) Dollars(instances float64) float64 {
	return math.Round(instances*hoursPerMonth*c.InstanceHourPrice*100) / 100
}

// Result is what a run measured, from the end of its warm-up. Sizes are those the autoscaler asked for.
type Result struct {
	// FirstScaleOutSeconds is nil if the fleet never grew.
	FirstScaleOutSeconds *float64 `json:"first_scale_out_seconds"`
	// A job's wait is all the time it spent queued. For one still queued at the end, that is so far.
	MeanWaitSeconds float64 `json:"mean_wait_seconds"`
	P95WaitSeconds  float64 `json:"p95_wait_seconds"`
	// LateShare is the fraction of the jobs that waited past their target, if there is one.
	LateShare float64 `json:"late_share"`

	StartInstances  int `json:"start_instances"`
	PeakInstances   int `json:"peak_instances"`
	LowestInstances int `json:"lowest_instances"`
	FinalInstances  int `json:"final_instances"`
	// NeededInstances keeps the workload's peak load at the target, whatever the maximum.
	NeededInstances int `json:"needed_instances"`

	// InstanceMinutes count from launch to exit. The ideal fleet has each minute's need, with no delay.
	InstanceMinutes      float64 `json:"instance_minutes"`
	IdealInstanceMinutes float64 `json:"ideal_instance_minutes"`

	// Spent splits InstanceMinutes by what the instances were doing.
	Spent Spent `json:"spent"`
	// MinutesByReason splits them by the reason for the watcher's size, with "" for no size.
	MinutesByReason map[string]float64 `json:"-"`

	// DollarsPerMonth is left out unless the run has a price.
	DollarsPerMonth float64 `json:"dollars_per_month,omitempty"`

	// RolloutSeconds is how long outdated instances went on serving, and OutdatedInstances how many still do.
	RolloutSeconds    int `json:"rollout_seconds,omitempty"`
	OutdatedInstances int `json:"outdated_instances,omitempty"`

	ScaleIns         int     `json:"scale_ins"`
	DirectionChanges int     `json:"direction_changes"`
	Jobs             int     `json:"jobs"`
	JobsInterrupted  int     `json:"jobs_interrupted"`
	JobsNotStarted   int     `json:"jobs_not_started"`
	Minutes          float64 `json:"minutes"`

	// WorstShortfall is the greatest share that a scale-in took of the instances that the load fills, at the policy's utilisation.
	WorstShortfall float64 `json:"-"`
	// EarlyScaleIns counts those that came while a job had waited ten seconds.
	EarlyScaleIns int `json:"-"`

	// Timeline has a moment for each second, with [Config.KeepTimeline].
	Timeline []Moment `json:"-"`
}

// Spent is in instance-minutes. An instance that takes jobs is busy by the share of its slots that have one, and idle by the rest.
type Spent struct {
	Starting float64 `json:"starting"`
	Busy     float64 `json:"busy"`
	Idle     float64 `json:"idle"`
	Stopping float64 `json:"stopping"`
}

// Moment is the true state at one time.
type Moment struct {
	// Demand is the jobs queued or at work, and Capacity the slots of the instances that take jobs.
	Demand, Capacity int
	Busy             int
	// Wait is the age of the oldest queued job.
	Wait time.Duration
	// Desired is the instances that the platform wants, and Serving those that take jobs.
	Desired, Starting, Serving int
	// Size is the watcher's, or nil.
	Size *core.Size
}

// A scorer measures a run.
type scorer struct {
	*simulation
	Result
	direction int
}

func (c *scorer) measuring() bool { return c.clock.now() >= c.workload.From }

func (c *scorer) interrupted() {
	if c.measuring() {
		c.JobsInterrupted++
	}
}

func (c *scorer) resized(from, to int) {
	if !c.measuring() {
		return
	}
	direction := 1
	if to < from {
		direction = -1
		c.ScaleIns++
		need := min(roundUp(c.workload.LoadAt(c.clock.now())/float64(c.pools[0].slots)/c.config.promisedUtilization()), from)
		c.WorstShortfall = max(c.WorstShortfall, float64(need-to)/float64(max(need, 1)))
		if c.store.oldest(c.store.queues...) >= 10*time.Second {
			c.EarlyScaleIns++
		}
	} else if c.FirstScaleOutSeconds == nil {
		c.FirstScaleOutSeconds = new(round((c.clock.now() - c.workload.From).Seconds()))
	}
	if direction == -c.direction {
		c.DirectionChanges++
	}
	c.direction = direction
}

// observe is called once a second.
func (c *scorer) observe() {
	if c.clock.now() <= c.workload.From {
		c.StartInstances, c.PeakInstances, c.LowestInstances = c.desired, c.desired, c.desired
		return
	}
	c.PeakInstances, c.LowestInstances = max(c.PeakInstances, c.desired), min(c.LowestInstances, c.desired)
	c.InstanceMinutes += float64(len(c.instances)) / 60
	if c.MinutesByReason == nil {
		c.MinutesByReason = map[string]float64{}
	}
	c.MinutesByReason[cmp.Or(c.size, &core.Size{}).Reason] += float64(len(c.instances)) / 60

	var inPhase [exited]int
	var slots, busy int
	for _, p := range c.pools {
		slots += p.slots
	}
	c.OutdatedInstances = 0
	for _, in := range c.instances {
		if inPhase[in.phase]++; in.phase == serving {
			busy += len(in.attempts)
		}
		if isOutdated(in) {
			c.OutdatedInstances++
		}
	}
	if c.OutdatedInstances > 0 {
		c.RolloutSeconds++
	}
	c.Spent.Starting += float64(inPhase[starting]) / 60
	c.Spent.Busy += float64(busy) / float64(slots) / 60
	c.Spent.Idle += float64(inPhase[serving]*slots-busy) / float64(slots) / 60
	c.Spent.Stopping += float64(inPhase[stopping]) / 60
	moment := Moment{
		Demand: c.store.queued() + c.working, Capacity: inPhase[serving] * slots, Busy: c.working, Wait: c.store.oldest(c.store.queues...),
		Desired: c.desired, Starting: inPhase[starting], Serving: inPhase[serving], Size: c.size,
	}
	if c.config.KeepTimeline {
		c.Timeline = append(c.Timeline, moment)
	}
	if c.config.OnSecond != nil {
		c.config.OnSecond(moment)
	}
}

func (c *scorer) result() Result {
	r := c.Result
	r.Spent = Spent{round(r.Spent.Starting), round(r.Spent.Busy), round(r.Spent.Idle), round(r.Spent.Stopping)}
	r.Minutes, r.InstanceMinutes = round((c.workload.Length - c.workload.From).Minutes()), round(r.InstanceMinutes)
	r.DollarsPerMonth = c.config.Dollars(r.InstanceMinutes / r.Minutes)
	// Protection can keep more instances than were asked for.
	r.FinalInstances = max(c.desired, c.count(isServing))

	for _, q := range c.store.queues {
		r.JobsNotStarted += len(q.fresh)
		for _, j := range slices.Concat(q.fresh, q.retries) {
			j.waited += c.clock.now() - j.ready
		}
	}
	var waits []float64 // those above 0, since most are not and sorting takes time
	var total, late float64
	for i, j := range c.jobs {
		if c.workload.Jobs[i].Arrival < c.workload.From {
			continue
		}
		if r.Jobs++; j.waited > 0 {
			waits, total = append(waits, j.waited.Seconds()), total+j.waited.Seconds()
		}
		if j.queue.target > 0 && j.waited > j.queue.target {
			late++
		}
	}
	if slices.Sort(waits); len(waits) > 0 {
		r.MeanWaitSeconds, r.LateShare = round(total/float64(r.Jobs)), late/float64(r.Jobs)
		if rank := roundUp(0.95*float64(r.Jobs)) - (r.Jobs - len(waits)); rank > 0 {
			r.P95WaitSeconds = round(waits[rank-1])
		}
	}

	for minute, need := range c.needs() {
		r.NeededInstances = max(r.NeededInstances, need)
		r.IdealInstanceMinutes += float64(c.config.clamp(need)) * min(max(r.Minutes-float64(minute), 0), 1)
	}
	if c.workload.PeakLoad > 0 {
		r.NeededInstances = c.need(c.workload.PeakLoad)
	}
	r.IdealInstanceMinutes = round(r.IdealInstanceMinutes)
	return r
}

// needs is the size for each measured minute's mean of busy slots, had every job started as it arrived.
func (c *scorer) needs() []int {
	w := c.workload
	needs := make([]int, roundUp((w.Length - w.From).Minutes()))
	for _, p := range c.pools {
		load := make([]float64, len(needs))
		for _, j := range w.Jobs {
			start, end := max(j.Arrival, w.From)-w.From, min(j.Arrival+j.Duration, w.Length)-w.From
			for minute := start.Truncate(time.Minute); minute < end && c.store.queues[j.Queue].pool == p; minute += time.Minute {
				load[minute/time.Minute] += float64(min(end, minute+time.Minute)-max(start, minute)) / float64(time.Minute)
			}
		}
		for minute := range needs {
			needs[minute] = max(needs[minute], c.poolNeed(p, load[minute]))
		}
	}
	return needs
}

func round(x float64) float64 { return math.Round(x*1000) / 1000 }
