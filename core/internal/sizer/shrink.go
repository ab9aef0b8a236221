package sizer

import (
	"math"
	"slices"
)

const (
	// worthShrinking is the share of itself to which a fleet must shrink. A smaller step saves little, and interrupts jobs all the same.
	worthShrinking = 0.8
	// An idle instance is kept for restartShare of a start-up, which is what it would cost to be wrong, and minHold at least.
	restartShare, minHold = 0.5, 30
	// grace is the time that a stopped worker's jobs get to end, by default: 30 s on ECS and Container Apps, and 10 s on Cloud Run.
	// Jobs under briefEnough nearly all do.
	grace, briefEnough = 20, 5
	// An interrupted job is worth interruptionCost times its length in its slot's time, up to maxInterruptionCost seconds.
	// They were chosen to interrupt no more jobs than a hold of five minutes at 70% utilisation does.
	interruptionCost, maxInterruptionCost = 100, 2400
	// A worker that drains loses no job, but idles most of its slots until the last has ended: about drainCost jobs' lengths.
	drainCost = 1.5
	// maxHold bounds the bill for a fleet whose jobs are always at risk.
	maxHold = 900
	// A fleet that is known only by its running jobs may be inheritedNoise times what they fill at one read.
	// More would be a batch that has since ended.
	inheritedNoise = 1.25
	// tailShare is the share of the hold that the last jobs of a batch get, beside a load that may come back.
	tailShare = 0.1
)

// holds remembers the needs of the last minutes.
type holds struct {
	steady, recentSteady, forecast, planned, filled, useful peaks
	// resumedAt is the time of the first read after a gap.
	resumedAt float64
}

// shrinkWithCare lets a decision go below the present size only as far as each of these rules allows.
func (h *holds) shrinkWithCare(d decision, f fleetEstimate, planned need, settings *Settings) decision {
	if f.revised() || f.trial {
		h.steady, h.recentSteady, h.filled, h.useful = nil, nil, nil, nil
	}
	if f.anyQueue(isOverstated) { // instances that have yet to start are not held for a load that never was
		h.steady.limit(f.serving)
		h.recentSteady.limit(f.serving)
	}
	size, interruption := float64(f.size()), interruptionHold(f, settings)
	least := max(
		h.forReturningLoad(f, planned, interruption, settings),
		h.forRunningJobs(f, interruption, settings),
		h.forStartingAndLate(f, settings),
		h.whileInDoubt(f),
		forTrial(f),
		h.forecast.hold(f.at, planned.forecast, recentSeconds-settings.signalDelay()), // a batch may come a little late
		h.planned.hold(f.at, float64(d.instances), settings.Hold-settings.PlatformHold),
	)
	most := size
	if f.inherited {
		most = inheritedNoise * max(size, planned.steady)
	}
	d = d.atLeast(roundUp(min(least, most)), Held)
	if float64(d.instances) > worthShrinking*size && !f.revised() && !f.trial {
		d = d.atLeast(f.size(), Held)
	}
	return d
}

// interruptionHold is the seconds of an instance that are worth the jobs which stopping it would interrupt.
// An emptier fleet also is less likely to be needed again, so the share of busy slots counts more than once.
func interruptionHold(f fleetEstimate, settings *Settings) (seconds float64) {
	for _, p := range f.pools {
		for _, q := range p.queues {
			busy, job := min(q.running/p.slots.Value/max(float64(f.size()), 1), 1), q.job.Value
			cost := interruptionCost * job * math.Exp(-grace/job)
			if settings.Drains {
				cost = drainCost * job
			}
			seconds += busy * math.Sqrt(busy) * min(cost, maxInterruptionCost)
		}
	}
	return min(seconds, maxHold)
}

// forReturningLoad keeps instances until that has cost as much as to be wrong about stopping them. The fleet
// then goes to the recent need in one step, since each step interrupts jobs. The platform's own hold counts towards this one.
func (h *holds) forReturningLoad(f fleetEstimate, planned need, interruption float64, settings *Settings) float64 {
	restart := max(restartShare*(f.lead.Value-settings.signalDelay()), minHold) - settings.PlatformHold
	load := planned.steady + leftToQueue*min(math.Floor(planned.steady), 1) // or the fleet would go up and down around a load that nearly fits
	held, recent := h.steady.hold(f.at, load, restart+interruption), h.recentSteady.hold(f.at, load, restart)
	if math.Ceil(held) <= worthShrinking*float64(f.size()) {
		return recent
	}
	return held
}

// forRunningJobs keeps the instances that are filled, if a stop would interrupt their jobs.
func (h *holds) forRunningJobs(f fleetEstimate, interruption float64, settings *Settings) float64 {
	filled, _ := f.filled()
	atRisk := func(q queueEstimate) bool {
		return q.running > 0 && (q.job.Value > briefEnough || q.job.From == Unknown || q.job.From == FromSetting)
	}
	if settings.Drains || !f.anyQueue(atRisk) {
		filled = 0
	}
	return h.filled.hold(f.at, filled, tailShare*interruption-settings.PlatformHold)
}

// forStartingAndLate keeps what could have work while instances are starting, or the wait is growing or past the target.
// Jobs that were just taken may be in no count, so it looks back a little. A platform with a hold of its own must be told ahead.
func (h *holds) forStartingAndLate(f fleetEstimate, settings *Settings) float64 {
	fallingBehind := func(q queueEstimate) bool { return isLate(q) || q.backlog && q.waitGrew }
	_, useful := f.filled()
	useful = h.useful.hold(f.at, useful, countLag)
	if f.anyQueue(isOverstated) { // what was asked for on that length is taken back
		return 0
	}
	if f.isStarting() && useful > f.serving || f.anyQueue(fallingBehind) && settings.PlatformHold == 0 {
		return useful
	}
	return 0
}

// forTrial keeps the mean load, since a trial forgets the other holds.
func forTrial(f fleetEstimate) (instances float64) {
	for _, p := range f.pools {
		load := 0.0
		for _, q := range p.queues {
			load += q.lasting.busy
		}
		if f.trial {
			instances = max(instances, load/p.slots.Value)
		}
	}
	return instances
}

// whileInDoubt keeps the whole fleet after a gap in the reads, and while claims that are taken for dead may yet be live.
func (h *holds) whileInDoubt(f fleetEstimate) float64 {
	if f.interval > longestGap {
		h.resumedAt = f.at
	}
	if f.at-h.resumedAt < f.lead.Value+recentSeconds || f.anyPool(func(p poolEstimate) bool { return p.deadClaims > 0 && p.slots.From != FromStore }) {
		return math.Inf(1)
	}
	return 0
}

// peaks holds a value at its highest for a while. It keeps only the values that no later one has reached.
type peaks []point

// hold takes the value of a time, and returns the highest of the last so many seconds. What has once
// fallen out of them is gone, and a longer span does not bring it back.
func (p *peaks) hold(at, value, seconds float64) (highest float64) {
	*p = append(slices.DeleteFunc(*p, func(old point) bool { return old.value <= value || old.at < at-seconds }), point{at, value})
	return (*p)[0].value
}

// limit lowers the values that are held to at most so much.
func (p peaks) limit(most float64) {
	for i := range p {
		p[i].value = min(p[i].value, most)
	}
}
