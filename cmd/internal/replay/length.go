package replay

import "math"

// shortestJob stands for jobs that no read caught running.
const shortestJob = 0.001

// meanJob returns the seconds that a queue's job takes, by the best evidence that the recording has, and whether
// that is only a guess.
func (q *queue) meanJob(moments []Moment, stated float64) (seconds float64, guessed bool) {
	// work is the seconds for which slots had been busy by each read.
	work := make([]float64, len(moments))
	for i := 1; i < len(work); i++ {
		work[i] = work[i-1] + float64(q.reads[i-1].running+q.reads[i].running)/2*(moments[i].At-moments[i-1].At).Seconds()
	}
	if seconds, ok := q.jobFromEnded(work); ok {
		return max(seconds, shortestJob), false
	}
	if q.toldJobs > 0 {
		return q.toldJobSeconds / q.toldJobs, false
	}
	if seconds, ok := q.jobFromAges(moments, work); ok {
		return max(seconds, shortestJob), false
	}
	if stated > 0 {
		return stated, false
	}
	return max(min(q.jobFromTurnover(moments), q.longestJobThatDrains(work)), shortestJob), true
}

func (q *queue) jobFromEnded(work []float64) (float64, bool) {
	var seconds, jobs float64
	for i, c := range q.reads {
		if c.ended >= 0 {
			seconds, jobs = seconds+work[i]-work[i-1], jobs+float64(c.ended)
		}
	}
	return seconds / jobs, jobs > 0
}

// jobFromAges times backlogs: the jobs that are queued at one read have all started once the oldest is younger than that read.
func (q *queue) jobFromAges(moments []Moment, work []float64) (float64, bool) {
	const leastJobs = 10
	var seconds, jobs float64
	for from := 0; from < len(q.reads); from++ {
		if q.reads[from].oldest == 0 {
			continue
		}
		to := from + 1
		for to < len(q.reads) && float64(q.reads[to].oldest) >= (moments[to].At-moments[from].At).Seconds() {
			to++
		}
		// A backlog that was gone by the next read only sets a bound. Any other ended, on average, midway between two reads.
		if to > from+1 && to < len(q.reads) {
			seconds, jobs = seconds+(work[to-1]+work[to])/2-work[from], jobs+float64(q.reads[from].queued)
		}
		from = to - 1
	}
	return seconds / jobs, jobs >= leastJobs
}

// jobFromTurnover uses how much the running jobs change between reads while none is queued. Each start and each end adds
// one to the expected square of that change. It gives about an interval for any job that is shorter.
func (q *queue) jobFromTurnover(moments []Moment) float64 {
	const leastReads = 30
	var seconds, changes, reads float64
	for i := 1; i < len(q.reads); i++ {
		if a, b := q.reads[i-1], q.reads[i]; a.queued+b.queued == 0 && a.running+b.running > 0 {
			reads++
			seconds += float64(a.running+b.running) * (moments[i].At - moments[i-1].At).Seconds()
			changes += math.Pow(float64(b.running-a.running), 2)
		}
	}
	if changes == 0 || reads < leastReads {
		return moments[len(moments)-1].At.Seconds()
	}
	return seconds / changes
}

// longestJobThatDrains is the bound from backlogs that shrank: at least so many jobs ended meanwhile.
func (q *queue) longestJobThatDrains(work []float64) float64 {
	const leastJobs = 10
	longest := math.Inf(1)
	held := func(i int) float64 { return float64(q.reads[i].queued + q.reads[i].running) }
	for from := 0; from < len(q.reads); from++ {
		to := from
		for to+1 < len(q.reads) && q.reads[to].queued > 0 && held(to+1) <= held(to) {
			to++
		}
		if ended := held(from) - held(to); ended >= leastJobs && work[to] > work[from] {
			longest = min(longest, (work[to]-work[from])/ended)
		}
		from = to
	}
	return longest
}
