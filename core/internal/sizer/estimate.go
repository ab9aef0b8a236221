package sizer

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

const (
	// maxQueues bounds memory. Further queues with jobs are estimated as one, named overflow.
	maxQueues, overflow = 1000, "__other__"
	// forgetAfter is how long a queue without jobs is remembered. It outlasts the gap between daily batches.
	forgetAfter = 3 * 24 * 3600
	// A fleet is not following if it was asked to be ignoredFactor times its size.
	ignoredFactor = 1.5
	// drainingJobs is how many jobs' lengths a draining worker may need for the last of them.
	drainingJobs = 3
)

// An estimator remembers what the reads have shown of the queues, the slots and the instances.
type estimator struct {
	settings  *Settings
	first, at float64 // the times of the first and the latest read
	queues    map[string]*queue
	ordered   []*queue // by name, so that sums come out the same each time
	pools     map[string]*pool
	instances *instances
}

func newEstimator(settings *Settings, at float64) *estimator {
	return &estimator{settings: settings, first: at, at: at, queues: map[string]*queue{}, pools: map[string]*pool{}, instances: newInstances(settings)}
}

func (e *estimator) estimate(read Read) fleetEstimate {
	if read.Unheard {
		e.instances.unheardAt = read.At
	}
	e.distribute(read)
	f := fleetEstimate{at: read.At, interval: read.At - e.at, lead: e.instances.lead(), active: read.OwnWork}
	e.at, f.followed = read.At, e.instances.followedFrom() < read.At

	pools := e.group()
	workers, counted := 0.0, false
	for _, p := range pools {
		live, _, known := p.told()
		workers, counted = max(workers, live), counted || known
	}
	count := e.instances.headcount(f.at, workers, counted, e.draining())
	for _, p := range pools {
		probed := f.followed && p.probe(f.at, e.instances.asks.latest().value)
		if len(pools) == 1 { // a worker does not count its running jobs by queue
			p.own.note(read.OwnRunning, p.latest.full)
		}
		estimate := p.observe(f.at, f.interval, f.lead.Value, count)
		estimate.revised = estimate.revised || probed
		f.trial = f.followed && p.isDueForTrial(f.at, e.instances.asks.latest().value) || f.trial
		f.pools = append(f.pools, estimate)
	}
	e.countServing(&f, pools, count)
	e.judgeService(&f, pools, count)
	f.asked = e.instances.asks.standing(f.at - f.lead.Value)
	return f
}

// asked takes the size that was published after the latest read.
func (e *estimator) asked(instances int) {
	e.instances.spokeAt = min(e.instances.spokeAt, e.at)
	e.instances.asks.note(e.at, float64(e.settings.granted(instances)))
}

// stillDraining is the instances to ask for on top of a size that has risen again since it fell. Those that were
// given up take no more jobs, but the platform counts them until they have finished, and so would start none in their place.
func (e *estimator) stillDraining() int {
	instances := 0.0
	for _, c := range e.instances.asks.regretted(e.at - e.draining()/2) {
		jobs := 0.0 // that began before the cut took effect
		for _, q := range e.ordered {
			jobs += q.running.olderThan(e.at, e.at-c.at-alarmDelay).Jobs
		}
		stillBusy := 1 - math.Exp(-jobs/c.from) // the chance that a given instance has one of them
		instances += (c.from - c.to) * stillBusy
	}
	return int(math.Round(instances))
}

// forgetFleet keeps what was learned of the jobs, the slots and the start-up.
func (e *estimator) forgetFleet() { e.instances.spokeAt = math.Inf(1) }

// distribute gives each queue its depth.
func (e *estimator) distribute(read Read) {
	known := len(e.queues)
	for _, q := range e.ordered {
		q.told = Depth{Own: q.told.Own, Pool: q.told.Pool} // a queue that is left out is empty
		if idle := read.At - q.lastJobAt; idle > forgetAfter || known >= maxQueues && idle > span {
			delete(e.queues, q.name)
		}
	}
	changed := len(e.queues) != known
	for _, depth := range read.Queues {
		name := depth.Name
		if _, singled := e.settings.PerQueue[name]; e.queues[name] == nil && !singled {
			// Half of the room is kept for queues that have jobs.
			if depth.jobs() == 0 && len(e.queues) >= maxQueues/2 {
				continue
			}
			if len(e.queues) >= maxQueues {
				name = overflow
			}
		}
		if e.queues[name] == nil {
			e.queues[name], changed = newQueue(name, e.settings, e.first, e.at), true
		}
		if q := e.queues[name]; name == overflow {
			q.told = merge(q.told, depth)
		} else {
			q.told = depth
		}
	}
	if changed {
		e.ordered = slices.SortedFunc(maps.Values(e.queues), func(a, b *queue) int { return cmp.Compare(a.name, b.name) })
	}
}

// merge leaves the ended jobs unknown, since their sum would jump as queues come and go.
func merge(a, b Depth) Depth {
	return Depth{Queued: a.Queued + b.Queued, Running: a.Running + b.Running, Oldest: max(a.Oldest, b.Oldest), Capped: a.Capped || b.Capped}
}

// group sorts the queues into their pools, and returns those in order.
func (e *estimator) group() (pools []*pool) {
	for _, p := range e.pools {
		p.queues = p.queues[:0]
	}
	for _, q := range e.ordered {
		name, slots := q.told.Pool, e.settings.Slots
		own := e.settings.PerQueue[q.name].Slots
		if own > 0 {
			name, slots = "queue "+q.name, own
		}
		if e.pools[name] == nil {
			e.pools[name] = newPool(e.settings, slots, e.at)
		}
		p := e.pools[name]
		if p.queues = append(p.queues, q); len(p.queues) == 1 {
			pools = append(pools, p)
		}
	}
	maps.DeleteFunc(e.pools, func(_ string, p *pool) bool { return len(p.queues) == 0 })
	return pools
}

// draining is how long a stopped instance may go on with its jobs.
func (e *estimator) draining() (seconds float64) {
	for _, q := range e.ordered {
		if e.settings.Drains && q.latest.running > 0 {
			seconds = max(seconds, drainingJobs*q.latest.job.Value)
		}
	}
	return seconds
}

// countServing finds the instances at work: by the store's count, from a full fleet, or else from what was asked for.
func (e *estimator) countServing(f *fleetEstimate, pools []*pool, count headcount) {
	filled, _ := f.filled()
	f.serving, f.seen = max(count.likely, filled), count.most == 0 || count.likely+filled == 0
	for i, p := range f.pools {
		if p.full && p.pause == 0 && p.deadClaims == 0 {
			f.serving, f.seen = p.running/p.slots.Value, pools[i].confirmed || p.slots.From == FromWorker
		}
	}
	// A worker may be counted well before it takes a job, so starts are timed by the running jobs where those can tell.
	atWork, shown := f.serving, f.seen
	if count.counted {
		f.serving, f.seen = count.likely, true
		atWork, shown = min(atWork, count.likely), shown || f.anyPool(func(p poolEstimate) bool { return p.full && p.pause != 0 })
	}

	if f.inherited = e.instances.spokeAt > f.at; f.inherited { // the fleet is some other sizer's doing
		if !count.counted {
			f.serving = float64(e.settings.Min)
			for _, p := range f.pools {
				f.serving = max(f.serving, float64(roundUp(p.running/p.slots.Value)))
			}
		}
		e.instances.asks = asks{{math.Inf(-1), f.serving}}
	}
	empty := f.anyQueue(func(q queueEstimate) bool { return q.wait >= backlogAge }) &&
		!f.anyQueue(func(q queueEstimate) bool { return q.running+q.started > 0 })
	e.instances.foundEmpty = empty || e.instances.foundEmpty && !f.inherited
	overdue, _ := e.instances.asks.since(f.at - max(e.instances.sureStart(), longestLead))
	f.ignored = f.followed && f.seen && ignoredFactor*f.serving+1 <= overdue
	if shown {
		e.instances.learnLead(f.at, f.interval, atWork)
	} else {
		e.instances.learnLeadFromFirstJob(f.at, f.interval, filled > 0)
	}
	e.instances.waking = empty && e.instances.asks.latest().value > 0
}

// judgeService marks the queues that nobody takes from.
func (e *estimator) judgeService(f *fleetEstimate, pools []*pool, count headcount) {
	filled, _ := f.filled()
	expected := filled == 0 && f.followed && e.instances.asks.latest().value > 0
	for i, p := range f.pools {
		// Another queue's job found a free slot, and some are free still.
		room := p.running < p.slots.Value*f.serving && !p.full && slices.ContainsFunc(p.queues, func(q queueEstimate) bool { return q.started > 0 })
		for j, q := range pools[i].queues {
			estimate := &p.queues[j]
			nobody := q.told.WorkersKnown && q.told.Workers == 0 && count.fewest > 0
			estimate.unserved = q.service.note(f.at, f.interval, f.lead.Value, *estimate, room || nobody, expected)
			if estimate.unserved {
				f.active = f.active || q.service.keepsAwake(f.at)
			} else {
				f.active = f.active || q.told.jobs() > 0 || estimate.step.ended > 0
			}
		}
	}
}
