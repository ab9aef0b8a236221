package sizer

import (
	"math"
	"slices"
)

// A fleetEstimate is all that is believed after a read. The plan and the governor see nothing else.
type fleetEstimate struct {
	at, interval float64
	pools        []poolEstimate
	// lead is the time from this read to the first job of an instance that it asks for.
	lead Estimate
	// asked has the sizes that stand, each with the time when it was asked for, in rising order. It is never empty.
	asked []point
	// serving is the instances that take jobs. Seen says that this read shows it, where it is otherwise presumed.
	serving float64
	seen    bool
	// inherited says that this sizer has yet to speak, so that asked is only what the fleet seems to be.
	inherited bool
	// followed says that a platform has the sizes, and ignored that instances asked for long ago have not come.
	followed, ignored bool
	// trial asks for a fleet with no slot to spare, which will show how many an instance has.
	trial bool
	// active says that some job or lease is there to keep the fleet from zero.
	active bool
}

// size is what the platform was last asked for, and askedFor is how long that has stood.
func (f fleetEstimate) size() int         { return roundUp(f.asked[len(f.asked)-1].value) }
func (f fleetEstimate) askedFor() float64 { return f.at - f.asked[len(f.asked)-1].at }

// isStarting says that instances which were asked for have yet to take a job.
func (f fleetEstimate) isStarting() bool {
	return len(f.asked) > 1 && (!f.seen || f.serving < float64(f.size()))
}

func (f fleetEstimate) anyPool(is func(poolEstimate) bool) bool {
	return slices.ContainsFunc(f.pools, is)
}

// anyQueue reports whether a queue that is served is so.
func (f fleetEstimate) anyQueue(is func(queueEstimate) bool) bool {
	for _, p := range f.pools {
		for i := range p.queues {
			if q := &p.queues[i]; !q.unserved && q.queued+q.running > 0 && is(*q) {
				return true
			}
		}
	}
	return false
}

func (f fleetEstimate) revised() bool {
	return f.anyPool(func(p poolEstimate) bool { return p.revised })
}

// filled returns the instances that the jobs which were taken fill, and the most that could have work.
func (f fleetEstimate) filled() (taken, useful float64) {
	for _, p := range f.pools {
		running, queued := p.running, 0.0
		for i := range p.queues {
			q := &p.queues[i]
			if running += q.unseen; q.capped {
				queued = math.Inf(1)
			} else if !q.unserved {
				queued += q.queued
			}
		}
		taken, useful = max(taken, running/p.slots.Value), max(useful, (running+queued)/p.slots.Value)
	}
	return taken, useful
}

// A poolEstimate is what is believed of some queues that compete for the same slots.
type poolEstimate struct {
	queues []queueEstimate
	// slots is one instance's, and stated is what the user said of it, or 0.
	slots  Estimate
	stated float64
	// revised says that slots has changed, so that earlier numbers of instances mean something else.
	revised bool
	// pause is the time for which a slot idles before each job, even in a backlog.
	// It is negative if the store is slow to see that a job has ended.
	pause float64

	// running leaves out deadClaims, which are those that no live worker can hold.
	running, deadClaims float64
	// full says that jobs wait for these slots. Level says that they did at the last read too, and about as many ran.
	full, level bool
}

// slotTime is how long a job of some length keeps a slot from the next.
func (p poolEstimate) slotTime(job float64) float64 {
	const leastShare = 0.1 // in case the jobs have become shorter than the store's delay was
	return max(job+p.pause, leastShare*job, shortestJob)
}

// waitingWork is the slot-seconds that the backlogs need.
func (p poolEstimate) waitingWork() (seconds float64) {
	for _, q := range p.queues {
		if q.backlog && !q.unserved {
			seconds += q.queued * q.job.Value
		}
	}
	return seconds
}

// workDone is the slots that the jobs which end account for, by Little's law.
func (p poolEstimate) workDone() (slots float64) {
	for _, q := range p.queues {
		slots += q.recent.ended * q.job.Value
	}
	return slots
}

// A queueEstimate is what is believed of one queue.
type queueEstimate struct {
	name   string
	target float64
	// queued leaves out the jobs that nobody can claim, and running those of dead workers.
	queued, running float64
	waiting         line
	// unseen is the jobs that have left the queue, and that the store does not yet show as running.
	unseen float64
	// blocked is the running jobs that have lasted so far past the mean that their slots cannot be counted on.
	blocked float64
	// wait is that of the first queued job. Backlog says that it waits for a slot.
	wait                        float64
	waitGrew, backlog, unserved bool
	// cappedFor is how long the store's count has stood at its limit, if capped.
	capped    bool
	cappedFor float64

	// job is the mean length of late, longRunJob that over hours, and runningAge the mean age of the running jobs.
	job                    Estimate
	longRunJob, runningAge float64
	// foundedJob is the part of job that is stated or well measured. Only so many witnesses speak for the rest.
	foundedJob, witnesses float64
	// overstated says that this read has shown the length which was believed to be far too long.
	overstated bool
	// recent and lasting are rates a second: of late, and over long enough to tell a load from a batch.
	recent, lasting sample
	// step is what happened since the last read. Counted says that its ended jobs are the store's word.
	step    sample
	started float64
	counted bool

	upcoming []batch
}

func inBacklog(q queueEstimate) bool { return q.backlog }

func isOverstated(q queueEstimate) bool { return q.overstated }

func isLate(q queueEstimate) bool { return q.backlog && q.wait > q.target }

func (q queueEstimate) isIdle() bool {
	return q.queued+q.running+q.lasting.ended == 0 && len(q.upcoming) == 0
}

// isUnmeasured says that nothing tells a job's length, except perhaps the age of those that run.
func (q queueEstimate) isUnmeasured() bool {
	return q.job.From == Unknown || q.job.From == Guessed && q.running > 0 && q.recent.ended == 0
}
