package sizer

import (
	"cmp"
	"math"
)

const (
	// neededSlack is how far a target must exceed the lead, for instances added after the fact to meet it.
	neededSlack = 40
	// spareShare is the idle slots that stand in for that slack, as a share of the load.
	spareShare = 0.2
	// leftToQueue is the part of an instance that is not bought until a backlog shows that it is needed.
	leftToQueue = 0.3
	// patience is the share of the slack for which jobs wait before a rise in the load is believed. Most rises are noise.
	patience = 0.25
	// guessedInstances is the most that are added on a guess alone.
	guessedInstances = 10
	// A start-up that has not been measured may be startupDoubt times the stated one. A target is expected to leave usualSlack.
	startupDoubt, usualSlack = 4, 60
)

// A need is the instances that the jobs ask for, by cause. The greatest is the plan.
type need struct {
	steady, backlog, forecast float64
	// feared is what the backlog would need if the guesses about it came true.
	feared float64
}

// plan finds the smallest fleet that starts each job by its deadline. The pool of slots that needs the most instances decides.
func plan(f fleetEstimate, settings *Settings) (most need) {
	for _, p := range f.pools {
		n := planPool(f, p, settings)
		most = need{max(most.steady, n.steady), max(most.backlog, n.backlog), max(most.forecast, n.forecast), max(most.feared, n.feared)}
	}
	return most
}

// planPool adds up the slots of the queues that share them, and turns those into instances.
func planPool(f fleetEstimate, p poolEstimate, settings *Settings) (n need) {
	var steady, sure, feared, forecast, waited float64
	slack, waitingWork := math.Inf(1), p.waitingWork()
	for _, q := range p.queues {
		if q.unserved || q.isIdle() {
			continue
		}
		lead, job := doubtedLead(f.lead, q.target), p.slotTime(q.job.Value)
		kept := withSpareSlots(q, steadyLoad(q, job), q.target-lead, settings.Utilization)
		least, most := kept, kept
		if q.backlog {
			least, most = slotsForBacklog(q, job, f.lead.Value, newSupply(f, p, q, q.queued*q.job.Value/waitingWork, lead, settings))
			kept, least = limitToEvidence(kept, q, p), limitToEvidence(least, q, p)
			waited = max(waited, q.wait)
		}
		forecast += slotsForForecast(q, p.slotTime(q.longRunJob), f, settings.Interval, float64(f.size())*p.slots.Value-kept)
		steady, sure, feared, slack = steady+kept, sure+least, feared+most, min(slack, q.target-lead)
	}

	each := p.slots.Value
	if n.steady = steady / each; slack >= neededSlack && settings.Utilization == 0 {
		n.steady = spendSlack(n.steady, max(float64(f.size()), p.running/each), waited/slack)
	}
	if waitingWork > 0 {
		n = measureBeforeBuying(need{steady: n.steady, backlog: sure / each, feared: feared / each}, slack-waited > f.lead.Value, f, p)
	}
	if forecast > 0 {
		n.forecast = (steady + forecast) / each
	}
	return n
}

// doubtedLead allows for a start-up that has not been measured to be longer, as far as a target can afford to.
func doubtedLead(lead Estimate, target float64) float64 {
	if lead.From == Measured {
		return lead.Value
	}
	return within(target-usualSlack, lead.Value, startupDoubt*lead.Value)
}

// steadyLoad is the slots that are kept busy by the arrivals which have both lasted and not stopped.
// A batch that is still being enqueued has not lasted.
func steadyLoad(q queueEstimate, job float64) float64 {
	running := q.recent.busy * job / q.job.Value
	if q.isUnmeasured() {
		return cmp.Or(min(running, q.running), q.running)
	}
	if q.backlog { // it needs at most a slot for each job
		running = max(running, q.running) + q.queued
	}
	return min(job*min(q.recent.arrived, q.lasting.arrived), running)
}

// withSpareSlots adds those that a short target needs, or that the user has asked for.
func withSpareSlots(q queueEstimate, load, slack, utilization float64) float64 {
	if q.isUnmeasured() { // the running jobs may be all that will come
		slack = neededSlack
	}
	return max(load*(1+spareShare*within(1-slack/neededSlack, 0, 1)), load/cmp.Or(utilization, 1))
}

// spendSlack lets the queue take up a little of the load, and any rise in it until jobs have used some of their slack.
func spendSlack(instances, size, slackUsed float64) float64 {
	instances = max(instances-leftToQueue, 0)
	if slackUsed < patience {
		return min(instances, size)
	}
	return instances
}

// measureBeforeBuying adds only a few instances for what rests on a guess, at the jobs' length or at an instance's slots.
// It adds none while there is time to see some jobs end first.
func measureBeforeBuying(n need, timeToMeasure bool, f fleetEstimate, p poolEstimate) need {
	atWork, limit := p.running/p.slots.Value, float64(guessedInstances)
	if p.slots.From == Guessed && !p.level { // the first instances to start would pass for all of them
		most := atWork + limit
		if f.isStarting() {
			most = max(float64(f.size()), limit)
		}
		n.steady, n.backlog = min(n.steady, most), min(n.backlog, most)
	}
	for _, q := range p.queues {
		if !q.isUnmeasured() {
			limit += q.running / p.slots.Value
		}
	}
	if timeToMeasure {
		limit = max(atWork, 1)
	}
	n.backlog = max(n.backlog, min(n.feared, limit))
	return n
}

// limitToEvidence keeps a few slow jobs from speaking for thousands. Beyond what the founded length needs, the
// slots at work may double, and each witness of a greater length buys as much as a guess does.
func limitToEvidence(slots float64, q queueEstimate, p poolEstimate) float64 {
	return min(slots, max(slots*q.foundedJob/q.job.Value, 2*q.running+max(q.witnesses, 1)*guessedInstances*p.slots.Value))
}

// slotsForForecast is for jobs that will arrive before an instance asked for at the next read is ready. It is 0 where
// the target leaves time to wait for them. Once more would come too late, it keeps only the slots at hand.
func slotsForForecast(q queueEstimate, job float64, f fleetEstimate, interval, atHand float64) (slots float64) {
	ready := f.at + f.lead.Value
	if q.target-f.lead.Value >= neededSlack || q.job.From == Unknown {
		return 0
	}
	for i, first := range q.upcoming {
		jobs := 0.0
		for _, last := range q.upcoming[i:] {
			if last.at > ready+interval || last.at < first.at {
				continue
			}
			jobs += last.jobs
			end := last.at + last.over
			needed := jobs / freshStarts(end-first.at+aim*q.target, job, variedJobs)
			if end+q.target < ready {
				needed = min(needed, atHand)
			}
			slots = max(slots, needed)
		}
	}
	return slots
}
