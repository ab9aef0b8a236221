package sizer

import (
	"math"
	"slices"
)

const (
	// platformRounding is how far a fleet may be from its size: ECS's steps round up, and Kubernetes ignores a tenth.
	platformRounding = 1.1
	// fullReads is how many reads of a full fleet are averaged, if its running jobs vary.
	fullReads = 3
	// Jobs under briefJob are not much longer than the pause between a worker's fetches, which is at most longestPause.
	briefJob, longestPause = 2, 5
	// A belief in the slots that is known to be too low is raised by probeFactor, once a size has had probeAfter seconds to come about.
	probeFactor, probeAfter = 2, 50
	// slightly is the factor within which running jobs exceed a fleet's believed slots by chance, if it has more.
	slightly = 1.25
	// trialAfter is how long stated slots may go untested, before the fleet gives up its spare ones to test them.
	trialAfter = 450
	// longestReplacement is how long a platform takes to notice a dead instance and start another.
	longestReplacement = 180
	// exactUpTo is the size up to which ECS and Cloud Run start just what is asked for.
	exactUpTo = 20
)

// A pool learns how many jobs one instance runs at once.
type pool struct {
	settings *Settings
	queues   []*queue
	stated   float64
	slots    Estimate
	pause    float64
	latest   poolEstimate

	// confirmed says that a full fleet has shown its slots, and exact that its instances were known then.
	confirmed, exact bool
	// shortFor is how long a full fleet has run fewer jobs than it should.
	shortFor float64
	// full has the reads of the present backlog that came after the fleet last changed.
	full              []fullRead
	moved             bool
	probedAt, triedAt float64
}

type fullRead struct{ running, throughput float64 }

func newPool(settings *Settings, stated, at float64) *pool {
	p := &pool{settings: settings, stated: stated, slots: Estimate{stated, FromSetting}, probedAt: at, triedAt: at}
	if stated == 0 {
		p.slots = Estimate{1, Guessed} // the one guess that cannot stop a busy worker
	} else if !settings.Watcher {
		p.slots.From = FromWorker
	}
	return p
}

// told is the most workers and slots that the store gives for any of the queues.
func (p *pool) told() (workers, slots float64, known bool) {
	for _, q := range p.queues {
		if q.told.WorkersKnown {
			workers, slots, known = max(workers, q.told.Workers), max(slots, q.told.Slots), true
		}
	}
	return workers, slots, known
}

// observe updates the pool's queues, and then what they show of the slots.
func (p *pool) observe(at, interval, lead float64, count headcount, toldSlots float64) poolEstimate {
	before := p.slots.Value
	if toldSlots > 0 && count.most > 0 {
		p.slots = Estimate{toldSlots / count.most, FromStore}
	}
	claims := 0.0
	for _, q := range p.queues {
		claims += q.told.Running
	}
	live := p.liveClaims(claims, count)

	e := poolEstimate{stated: p.stated, running: live, deadClaims: claims - live, queues: make([]queueEstimate, len(p.queues))}
	for i, q := range p.queues {
		was := q.latest
		e.queues[i] = q.observe(at, lead, live < claims)
		if live < claims {
			e.queues[i].running *= live / claims
			e.queues[i].recent.busy = e.queues[i].running
		}
		if now := e.queues[i]; now.backlog && (now.running > 0 || now.started > 0) {
			// A few jobs that never move may be unclaimable, and say nothing of the slots.
			e.full, p.moved = true, p.moved || was.backlog && now.queued != was.queued || now.queued >= max(live/4, 2)
		}
	}
	if e.full || e.deadClaims > 0 {
		p.probedAt = at
	}
	if p.moved = p.moved && e.full; p.moved && e.deadClaims == 0 {
		p.learnFromFullFleet(e, interval, count)
	} else {
		p.full, p.shortFor = p.full[:0], 0
	}
	e.full, e.slots, e.pause, e.revised = p.moved, p.slots, p.pause, max(p.slots.Value, before) > platformRounding*min(p.slots.Value, before)
	p.latest = e
	return e
}

// liveClaims judges running jobs beyond what the fleet is believed to hold. They show more slots if the ended jobs
// account for them, or if no full fleet has yet shown otherwise. Otherwise they are taken for dead workers'.
func (p *pool) liveClaims(claims float64, count headcount) float64 {
	exact, capacity := p.slots.From == FromStore, p.slots.Value*count.most
	rounded := !exact && (count.most > exactUpTo || p.settings.PlatformHold > 0 || p.confirmed)
	if claims <= capacity || rounded && claims <= platformRounding*capacity {
		return claims
	}
	accounted, unmeasured, backlog := p.accountedFor()
	untested, most := !p.confirmed && (p.stated == 0 || p.latest.deadClaims == 0 && (backlog || accounted > 0 && claims <= slightly*capacity)), (capacity+claims)/2
	switch {
	case exact || capacity == 0:
	case p.slots.From != FromWorker && (untested || accounted > most):
		if p.slots.Value, p.exact = claims/count.most, false; !p.confirmed {
			p.slots.From = Guessed
		}
		return claims
	case untested || accounted+unmeasured > most: // perhaps something else has added instances
		return claims
	}
	if backlog {
		return p.slots.Value * count.likely
	}
	return min(accounted+unmeasured, capacity)
}

// accountedFor returns the running jobs that the ended ones account for, by Little's law, and those of which that cannot be said.
func (p *pool) accountedFor() (running, unmeasured float64, backlog bool) {
	for _, q := range p.queues {
		if job, _ := q.usualJob(); job.From == Measured {
			running += q.latest.recent.ended * job.Value
		} else {
			unmeasured += q.told.Running
		}
		backlog = backlog || q.told.Queued > 0 && (q.latest.backlog || q.told.Oldest >= backlogAge)
	}
	return running, unmeasured, backlog
}

// learnFromFullFleet takes a read in which every slot that could take a job had one.
func (p *pool) learnFromFullFleet(e poolEstimate, interval float64, count headcount) {
	if !p.latest.full || count.fewest == 0 {
		return
	}
	ended := 0.0
	for _, q := range e.queues {
		ended += q.step.ended
	}
	p.full = append(p.full[max(len(p.full)-2*fullReads+1, 0):], fullRead{e.running, ended / interval})
	var mean fullRead
	for _, read := range p.full {
		mean = fullRead{mean.running + read.running/float64(len(p.full)), mean.throughput + read.throughput/float64(len(p.full))}
	}

	level, brief := e.running == p.latest.running, mean.running < briefJob*mean.throughput
	switch {
	case p.slots.From == FromStore || e.running == 0:
	case mean.throughput == 0 && (!count.sure || e.running < count.fewest): // the claims may be all that is left of a fleet
	case level:
		p.confirm(e.running, interval, count)
	case !brief && len(p.full) >= fullReads && math.Abs(e.running-mean.running) < (platformRounding-1)*mean.running:
		p.confirm(mean.running, interval, count)
	}
	alwaysLevel := len(p.full) >= fullReads && !slices.ContainsFunc(p.full, func(r fullRead) bool { return r.running != e.running })
	if !brief || (alwaysLevel || level && p.pause == 0) && e.running > 0 && math.Mod(e.running, math.Round(p.slots.Value)) == 0 { // every slot has a job
		p.pause = 0
	} else if !p.isIgnored(e.running, count) {
		idle := func(instances float64) float64 { return (p.slots.Value*instances - mean.running) / mean.throughput }
		p.pause = min(within(p.pause, idle(count.fewest), idle(count.most)), longestPause)
	}
}

// confirm lowers the slots to what a full fleet shows. That is an upper bound, and exact if no instance is coming or going.
func (p *pool) confirm(running, interval float64, count headcount) {
	bound := max(running/count.fewest, 1)
	if p.shortFor += interval; bound >= p.slots.Value {
		p.shortFor = 0
	} else if p.exact && p.shortFor < longestReplacement { // instances may have crashed
		return
	}
	if p.isIgnored(running, count) || bound > platformRounding*p.slots.Value || !count.sure && bound >= p.slots.Value/platformRounding {
		return
	}
	p.exact = count.fewest == count.most || bound == p.slots.Value && (p.exact || bound == p.stated)
	if p.confirmed = true; p.slots.From != FromWorker || bound < p.slots.Value/platformRounding {
		p.slots = Estimate{within(p.slots.Value, running/max(count.most, count.fewest), bound), Measured}
	}
}

// isIgnored says that the instances asked for did not come: the full fleet runs the jobs of a smaller, whole number of them.
func (p *pool) isIgnored(running float64, count headcount) bool {
	return p.exact && running > 0 && math.Mod(running, p.slots.Value) == 0 && running < p.slots.Value*count.fewest/platformRounding
}

// load is the slots that are kept busy by jobs which keep arriving.
func (p *pool) load() (running float64) {
	for _, q := range p.latest.queues {
		running += min(q.recent.busy, q.recent.arrived*q.job.Value)
	}
	return running
}

// probe raises a belief that is only a lower bound, since only shrinking can tell how far off it is.
// The size then falls, until jobs wait and show the truth. That happens once in a sizer's life.
func (p *pool) probe(at, size float64) bool {
	if p.confirmed || p.slots.From != Guessed || size <= float64(max(p.settings.Min, 1)) || probeFactor*p.load() < size*p.slots.Value {
		p.probedAt = at
	}
	if at-p.probedAt < probeAfter+p.settings.PlatformHold {
		return false
	}
	if p.probedAt = at; p.slots.Value < slightly*p.stated { // the user's word may yet be right, and the excess a crashed worker's
		p.slots.Value *= slightly
	} else {
		p.slots.Value *= probeFactor
	}
	return true
}

// isDueForTrial says that the user's word has never been tested. A fleet that is cut to its mean load
// soon either fills, or runs more jobs than it was said to.
func (p *pool) isDueForTrial(at float64) bool {
	if p.confirmed || p.slots.From != FromSetting || at-p.triedAt < trialAfter {
		return false
	}
	p.triedAt = at
	return true
}
