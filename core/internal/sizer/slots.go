package sizer

import (
	"math"
	"slices"
)

const (
	// A full fleet whose running jobs vary is judged on the mean of fewReads to manyReads reads.
	fewReads, manyReads = 3, 6
	// Jobs under briefJob are not much longer than the pause between a worker's fetches, which is at most longestPause.
	briefJob, longestPause = 2, 5
	// longestReplacement is how long a platform takes to notice a dead instance and start another.
	longestReplacement = 180
	// A belief in the slots that is known to be too low is raised by probeFactor, once a size has had probeAfter seconds to come about.
	probeFactor, probeAfter = 2, 50
	// trialAfter is how long stated slots may go untested. By then a new sizer's first size has come about.
	trialAfter = 450
)

// A fullRead is one read of a full fleet, with the fewest and the most instances that it can have had.
type fullRead struct{ running, throughput, fewest, most float64 }

// learnFromFullFleet takes a read in which every slot that could take a job had one.
func (p *pool) learnFromFullFleet(e poolEstimate, interval float64, count headcount) {
	if !p.latest.full || count.fewest == 0 {
		return
	}
	mean := p.noteFullRead(e, interval, count)
	level, brief := e.running == p.latest.running, mean.running < briefJob*mean.throughput
	switch {
	case p.slots.From == FromStore || e.running == 0:
	case mean.throughput == 0 && (!count.sure || e.running < count.fewest): // the claims may be all that is left of a fleet
	case level:
		p.confirm(e.running, interval, count)
	case !brief && len(p.fullReads) >= fewReads && math.Abs(e.running-mean.running) < (platformRounding-1)*mean.running:
		p.confirm(mean.running, interval, count)
	}

	if !brief || p.hasNoIdleSlot(e.running, level) {
		p.pause = 0
	} else if !p.isIgnored(e.running, count) {
		idle := func(instances float64) float64 { return (p.slots.Value*instances - mean.running) / mean.throughput }
		p.pause = min(within(p.pause, idle(mean.fewest), idle(mean.most)), longestPause)
	}
}

func (p *pool) noteFullRead(e poolEstimate, interval float64, count headcount) (mean fullRead) {
	ended := 0.0
	for _, q := range e.queues {
		ended += q.step.ended
	}
	p.fullReads = append(p.fullReads[max(len(p.fullReads)-manyReads+1, 0):], fullRead{e.running, ended / interval, count.fewest, count.most})
	reads := float64(len(p.fullReads))
	for _, read := range p.fullReads {
		mean = fullRead{mean.running + read.running/reads, mean.throughput + read.throughput/reads, mean.fewest + read.fewest/reads, mean.most + read.most/reads}
	}
	return mean
}

// hasNoIdleSlot says that the running jobs stand still at a whole number of instances. Once they have varied, two reads are not enough.
func (p *pool) hasNoIdleSlot(running float64, level bool) bool {
	alwaysLevel := len(p.fullReads) >= fewReads && !slices.ContainsFunc(p.fullReads, func(r fullRead) bool { return r.running != running })
	return (alwaysLevel || level && p.pause == 0) && running > 0 && math.Mod(running, math.Round(p.slots.Value)) == 0
}

// confirm lowers the slots to what a full fleet shows. That is an upper bound, and exact if no instance is coming or going.
func (p *pool) confirm(running, interval float64, count headcount) {
	bound := max(running/count.fewest, 1)
	if p.shortFor += interval; bound >= p.slots.Value {
		p.shortFor = 0
	} else if p.exact && p.shortFor < longestReplacement { // instances may have crashed
		return
	}
	lower, higher := bound < p.slots.Value/platformRounding, bound > platformRounding*p.slots.Value
	if higher || !lower && !count.sure || p.isIgnored(running, count) {
		return
	}
	p.confirmed, p.exact = true, count.fewest == count.most || bound == p.slots.Value && (p.exact || bound == p.stated)
	if lower && !p.own.shown || p.slots.From != FromWorker {
		p.slots = Estimate{within(p.slots.Value, running/max(count.most, count.fewest), bound), Measured}
	}
}

// isIgnored says that the instances asked for did not come: the full fleet runs the jobs of a smaller, whole number of them.
func (p *pool) isIgnored(running float64, count headcount) bool {
	return !count.counted && p.exact && running > 0 && math.Mod(running, p.slots.Value) == 0 && running < p.slots.Value*count.fewest/platformRounding
}

// stopSearching takes a single read in which jobs wait. That is too little to lower the slots, but enough not to look for more.
func (p *pool) stopSearching(running float64, count headcount) {
	filled := running / (p.slots.Value * count.fewest)
	switch {
	case p.confirmed:
	case running > 0 && running == p.stated*p.triedFrom && count.most < p.triedFrom: // it is full at its old size, so it never shrank
		p.slots, p.confirmed = Estimate{p.stated, FromSetting}, true
	case !math.IsInf(count.most, 1) && filled >= 1 && filled <= platformRounding:
		p.confirmed = true
	}
}

// probe raises a belief that is only a lower bound, since only shrinking can tell how far off it is.
// The size then falls, until jobs wait and show the truth. That happens once in a sizer's life.
func (p *pool) probe(at, size float64) bool {
	load := 0.0 // of jobs that keep arriving: a batch of long ones fills a fleet without a job waiting
	for _, q := range p.latest.queues {
		load += min(q.recent.busy, q.recent.arrived*q.job.Value)
	}
	if p.confirmed || p.slots.From != Guessed || size <= float64(max(p.settings.Min, 1)) || probeFactor*load < size*p.slots.Value {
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
// soon either fills, or runs more jobs than it was said to. One that must keep idle slots would do neither.
func (p *pool) isDueForTrial(at, size float64) bool {
	if p.confirmed || p.slots.From != FromSetting || p.settings.Utilization > 0 || at-p.triedAt < trialAfter {
		return false
	}
	p.triedAt, p.triedFrom = at, max(p.triedFrom, size)
	return true
}
