package sizer

import "math"

const (
	// aim is the share of the time between the lead and the target that the plan spends. The rest is for its errors.
	aim = 0.9
	// shortestDrain is the least time that new instances get for a backlog. With less, each late job would ask for a slot.
	shortestDrain = 20
	// longJob stands for a length that nothing tells. A queued job then takes a whole slot.
	longJob = 3600
	// overdueFactor is how many times their age the running jobs are taken to last, once there is no time left to see.
	overdueFactor = 4
	// A new slot begins to start second jobs after this share of the mean: early if jobs vary, as most do, and late if they may be all alike.
	variedJobs, equalJobs = 0.5, 1
	// The guess at a capped count doubles so often in a target wait, and asks for at most so many times the running jobs' slots.
	doublingsPerTarget, maxGuessFactor = 10, 16
)

// A supply is the slots that one queue's backlog can count on.
type supply struct {
	now float64
	// working slots have a job, of this mean age.
	working, age float64
	// pace is the most jobs that they start in a second.
	pace float64
	// starting has further slots, each with the seconds until they are ready, soonest first.
	starting []point
	// lead is the seconds until a new instance is ready, and lag those for which the platform keeps one that is given up.
	lead, lag   float64
	secondStart float64
}

// newSupply gives a queue its share of the instances that are starting.
func newSupply(f fleetEstimate, p poolEstimate, q queueEstimate, share, lead float64, settings *Settings) supply {
	s := supply{
		now: f.at, working: q.running - q.blocked, age: q.runningAge,
		lead: lead, lag: settings.PlatformHold, secondStart: variedJobs,
	}
	if s.pace = math.Inf(1); isLate(q) && q.counted { // they have not done what was expected of them, but some have only just begun
		s.pace = q.recent.ended * max(q.running/max(q.recent.busy, 1), 1)
	}
	counted := p.running
	if p.pause != 0 { // the running jobs do not show the slots at work
		counted = f.serving * p.slots.Value
		s.working = counted * share
	}
	for _, ask := range f.asked {
		if more := ask.value*p.slots.Value - counted; more > 0 {
			s.starting, counted = append(s.starting, point{max(ask.at+lead-f.at, 0), more * share}), counted+more
		}
	}
	return s
}

// slotsForBacklog returns the slots that the evidence supports, and those that the jobs may need.
// They differ until jobs have been seen to end.
func slotsForBacklog(q queueEstimate, job, lead float64, s supply) (sure, feared float64) {
	if !q.isUnmeasured() {
		sure = q.blocked + s.meetDeadlines(q, job)
		return sure, sure
	}
	s.secondStart = equalJobs
	feared = s.meetDeadlines(q, max(job, longJob))
	if q.job.From == Unknown || q.wait+lead+alarmDelay/2 <= q.target {
		return s.meetDeadlines(q, job), feared
	}
	// The running jobs' age is all that is known, and to wait for more would make jobs late.
	s.working = 0
	return min(q.running+s.meetDeadlines(q, overdueFactor*job), max(feared, q.running)), feared
}

// meetDeadlines is the fewest slots that start each queued job in time. The jobs of each read have their own deadline.
func (s supply) meetDeadlines(q queueEstimate, job float64) (slots float64) {
	allowed, ahead, scale := s.lead+aim*(q.target-s.lead), 0.0, likelyQueued(q, job, s.lead)/q.queued
	for _, c := range q.waiting {
		ahead += c.jobs * scale
		due := c.at + allowed - s.now
		if q.capped { // the count hides when they came
			due = allowed - q.wait
		}
		slots = max(slots, s.fewestSlots(ahead, due, job))
	}
	return slots
}

// fewestSlots starts so many jobs within due seconds. If the slots at hand cannot, all of them stay,
// and new ones get at least the time in which they can help.
func (s supply) fewestSlots(jobs, due, job float64) float64 {
	atHand, left := s.take(jobs, due, job)
	if left == 0 {
		return atHand
	}
	due = max(due, s.lead+shortestDrain)
	_, left = s.take(jobs, due, job)
	return atHand + left/freshStarts(due-s.lead, job, s.secondStart)
}

// take uses the slots at hand in the order in which they are ready. It returns those that the jobs need,
// and the jobs that all of them together leave over.
func (s supply) take(jobs, due, job float64) (slots, left float64) {
	use := func(available, startsEach float64) {
		if jobs > 0 && available*startsEach >= jobs {
			slots, jobs = slots+jobs/startsEach, 0
		} else if jobs > 0 {
			slots, jobs = slots+available, jobs-available*startsEach
		}
	}
	// A slot whose job is half done starts due/job more. One whose job has just begun starts half a job fewer.
	starts := max(due+min(s.age, job)-job/2, 0) / job
	if due > 0 && s.working*starts > s.pace*due {
		starts = s.pace * due / s.working
	}
	regardless := min(within(s.lag, 0, max(due, 0))/job, starts) // it starts these even if it is given up now
	jobs = max(jobs-s.working*regardless, 0)
	use(s.working, starts-regardless)
	for _, rung := range s.starting {
		if due >= rung.at {
			use(rung.value, freshStarts(due-rung.at, job, s.secondStart))
		} else {
			use(rung.value, 0)
		}
	}
	return slots, jobs
}

// freshStarts is the jobs that a new slot starts in a time: one at once, and more as those end.
func freshStarts(seconds, job, secondStart float64) float64 {
	return 1 + max(seconds/job-secondStart, 0)
}

// likelyQueued guesses the length of a queue whose count is capped. The guess begins to double once the
// instances first asked for are at work and there is no more time to wait, unless the jobs' age shows that they keep up.
func likelyQueued(q queueEstimate, job, lead float64) float64 {
	drain := max(q.target-lead, shortestDrain)
	overdue := min(q.cappedFor, q.wait) - max(lead, drain)
	if !q.capped || overdue <= 0 {
		return q.queued
	}
	guess := q.queued * math.Exp2(doublingsPerTarget*overdue/(lead+drain))
	return max(q.queued, min(guess, maxGuessFactor*q.running*(job+drain)/job))
}
