package sizer

import "math"

const (
	// lateGrowth is the factor by which a fleet grows when the plan is content and jobs stay late.
	lateGrowth = 1.5
	// maturity is how long a sizer watches a fleet before it may shrink it.
	maturity = 300
	// quiet is how long nothing must happen before the size is 0.
	quiet = 300
	// sendPeriod is the longest that a sink keeps a gauge back.
	sendPeriod = 60
	// longestGap is the longest time between reads in which nothing is taken to have been missed.
	longestGap = 75
)

// A decision is a size, and the rule that set it.
type decision struct {
	instances int
	reason    Reason
	// bottleneck says that the size is capped for one.
	bottleneck bool
}

func (d decision) atLeast(instances int, reason Reason) decision {
	if instances > d.instances {
		d.instances, d.reason = instances, reason
	}
	return d
}

func (d decision) atMost(instances int, reason Reason) decision {
	if instances < d.instances {
		d.instances, d.reason = instances, reason
	}
	return d
}

// A governor holds the plan against what happened.
type governor struct {
	settings *Settings
	born     float64
	// inheritedBacklog says that the present backlog is older than this worker.
	inheritedBacklog bool
	// activeAt is when there last was work, or may have been. EverActive says that some was seen.
	activeAt   float64
	everActive bool

	holds      holds
	bottleneck bottleneck
}

func newGovernor(settings *Settings, at float64) *governor {
	return &governor{settings: settings, born: at, inheritedBacklog: !settings.Watcher, activeAt: at, holds: holds{resumedAt: math.Inf(-1)}}
}

// govern is false while the sizer knows too little to speak.
func (g *governor) govern(f fleetEstimate, planned need) (d decision, known bool) {
	young := f.at-g.born < maturity

	d = followPlan(planned, f)
	d = growWhileLate(d, f)
	d = noGrowthInVain(d, f)
	grows := d.instances > f.size()
	d = g.holds.shrinkWithCare(d, f, planned, g.settings)
	d = g.bottleneck.limit(d, f, young && !g.settings.Watcher)
	d = g.sleepOrWake(d, f)

	if young {
		return d, g.mayOnlyGrow(f, grows)
	}
	// To say 1 before it has seen any work would wake a fleet that is asleep.
	return d, g.everActive || d.instances == 0
}

func followPlan(n need, f fleetEstimate) decision {
	backlog := Backlog
	if n.backlog < n.feared {
		backlog = Measuring
	} else if f.anyQueue(func(q queueEstimate) bool { return q.backlog && q.capped }) {
		backlog = Capped
	}
	return decision{instances: roundUp(n.steady), reason: Steady}.atLeast(roundUp(n.backlog), backlog).atLeast(roundUp(n.forecast), Forecast)
}

// growWhileLate gives lateness the last word. The last instances have had time to show what they do, and at that pace
// jobs would still be late when more came. So the estimates are wrong, and the fleet grows whatever they say.
func growWhileLate(d decision, f fleetEstimate) decision {
	staysLate := func(q queueEstimate) bool {
		pace := q.recent.ended
		if !q.counted { // ended jobs are then inferred from the very estimates that are in doubt
			pace -= q.recent.arrived
		}
		return isLate(q) && q.recent.ended > 0 && q.queued > pace*max(q.target, f.lead.Value+shortestDrain)
	}
	if !f.followed || f.askedFor() < f.lead.Value+recentSeconds || !f.anyQueue(staysLate) {
		return d
	}
	_, useful := f.filled()
	return d.atLeast(roundUp(min(lateGrowth*float64(f.size()), useful)), Late)
}

// noGrowthInVain asks for no more while claims pile up that no live worker holds, unless jobs both wait and end.
func noGrowthInVain(d decision, f fleetEstimate) decision {
	if f.anyPool(func(p poolEstimate) bool { return p.deadClaims > 0 && (!p.full || p.workDone() < p.running/2) }) {
		return d.atMost(max(f.size(), 1), Held)
	}
	return d
}

// sleepOrWake gives 0 only after minutes without any work, and otherwise at least 1.
func (g *governor) sleepOrWake(d decision, f fleetEstimate) decision {
	if f.active || d.reason == Forecast {
		g.activeAt, g.everActive = f.at, true
	} else if f.interval > longestGap && f.size() > 0 {
		g.activeAt = f.at
	}
	silence := float64(quiet)
	if g.settings.Watcher { // it cannot see leases, so it waits until a worker that it woke can speak of them
		silence += f.lead.Value + sendPeriod
	}
	if g.everActive {
		silence = max(silence, g.settings.Hold)
	}
	if f.at-g.activeAt >= silence {
		return decision{reason: Idle}
	}
	return d.atLeast(1, Awake)
}

// mayOnlyGrow keeps a young sizer from shrinking a fleet that it does not know. It is silent while what others
// asked for may still be starting. A worker that was started for a backlog leaves that to those who have watched it.
func (g *governor) mayOnlyGrow(f fleetEstimate, grows bool) bool {
	backlog := f.anyQueue(inBacklog)
	g.inheritedBacklog = g.inheritedBacklog && backlog
	return f.at-g.born >= f.lead.Value && backlog && !g.inheritedBacklog && (grows || f.isStarting())
}
