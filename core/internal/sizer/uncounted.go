package sizer

import "math"

const (
	// boundLife is how long the lowest bound stands against higher ones, which arrivals make looser.
	boundLife = 2 * 3600
	// drainJobs is the fewest jobs that give a bound.
	drainJobs = 2 * blockJobs
	// stillReads is how many reads in a row must find the counts unchanged. One often does by chance, as arrivals match the ends.
	stillReads = 3
)

// inferEnds stands in for a store that counts no ended jobs. It returns those of the interval that ends with a read.
func (q *queue) inferEnds(at float64, now Depth, busy float64) float64 {
	before := q.before
	lost := before.jobs() - now.jobs()
	q.lengths.drain.note(at, before, Work{lost, max(before.Running, now.Running) * (at - q.at)})

	usual, _ := q.usualJob()
	if q.latest.counted { // what the count has shown holds after it is gone
		q.standstill.slow = q.latest.job.Value > surprise*usual.Value
	}
	q.standstill.note(now, lost, q.latest.job.Value > usual.Value, q.lengths.slow.ended.Jobs > 0)
	switch {
	case usual.From == Unknown || q.standstill.reads > 0:
		return max(lost, 0)
	case q.standstill.slow:
		return max(lost, busy/q.latest.job.Value)
	}
	return max(lost, busy/max(usual.Value, shortestJob))
}

// A drainBound limits a job's length by a backlog that shrinks. At least as many jobs ended as the queue lost.
// All but those that already ran had their whole time since, so one took at most the busy time over their number.
type drainBound struct {
	drain    drain
	draining bool
	// lowest is the drain that gave the lowest bound, at a time.
	lowest Work
	at     float64
}

func (b *drainBound) note(at float64, before Depth, lost Work) {
	if !b.draining {
		b.drain = drain{Work: Work{Jobs: -before.Running}}
	}
	if b.draining = before.Queued > 0 && lost.Jobs > 0; !b.draining {
		return
	}
	found := b.drain.add(lost)
	if found.Jobs < drainJobs {
		return
	}
	found.Seconds *= 1 + standardErrors/math.Sqrt(found.Jobs) // or the lowest would be that of the luckiest few jobs
	if b.lowest.Jobs == 0 || found.mean() < b.lowest.mean() || at-b.at > boundLife {
		b.lowest, b.at = found, at
	}
}

// A drain is the jobs that a backlog has lost in some intervals in a row, with the two greatest losses.
type drain struct {
	Work
	greatest, second float64
}

// add returns the drain so far. Its greatest loss counts only as much as the second: it may have been
// a purge, or the work of instances that started and ran out of jobs between two reads.
func (d *drain) add(lost Work) Work {
	d.Work, d.greatest, d.second = d.plus(lost), max(d.greatest, lost.Jobs), within(lost.Jobs, d.second, d.greatest)
	return Work{d.Jobs - d.greatest + d.second, d.Seconds}
}

// A standstill is a backlog whose counts do not move. Nothing else shows that the same jobs are still running.
type standstill struct {
	reads int
	// slow says that the running jobs' ages are to be believed.
	slow bool
}

// note believes the ages for as long as they make jobs longer than usual. Until a slow job has been
// seen to end, a move by more than the running jobs shows the standstill to have been chance.
func (s *standstill) note(now Depth, lost float64, longer, slowEnded bool) {
	if s.reads++; lost != 0 || now.Queued == 0 || now.Capped {
		s.reads = 0
	}
	s.slow = s.reads >= stillReads || s.slow && (s.reads > 0 || longer && (slowEnded || math.Abs(lost) <= now.Running))
}
