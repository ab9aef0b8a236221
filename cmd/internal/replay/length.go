package replay

// shortestJob is the length, in seconds, given to jobs too short for any read to see them running.
const shortestJob = 0.001

// meanJob returns the seconds that a queue's job takes, by the best evidence that the recording has, and whether
// that is only a guess.
func (q *queue) meanJob(moments []Moment, stated float64) (seconds float64, guessed bool) {
	// work[i] is the total of busy slot-seconds up to read i.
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

// jobFromAges estimates a job's length from the work done while a backlog cleared. The jobs that were queued at one read
// have all started once the oldest queued job is one that arrived after that read.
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
			stillRunning := (q.reads[to-1].running + q.reads[to].running) / 2
			seconds += (work[to-1]+work[to])/2 - work[from]
			jobs += float64(q.reads[from].queued + q.reads[from].running - stillRunning)
		}
		from = to - 1
	}
	return seconds / jobs, jobs >= leastJobs
}

// jobFromTurnover estimates a job's length from the noise in the running count while nothing is queued: short jobs make it noisier.
// Each start or end adds one to the variance of its change between reads, and the second difference removes any trend.
// Jobs shorter than the interval between reads come out as about one interval.
func (q *queue) jobFromTurnover(moments []Moment) float64 {
	const leastReads = 30
	var seconds, jitter, reads float64
	for i := 2; i < len(q.reads); i++ {
		if a, b, c := q.reads[i-2], q.reads[i-1], q.reads[i]; a.queued+b.queued+c.queued == 0 && a.running+b.running+c.running > 0 {
			reads++
			seconds += float64(b.running) * (moments[i].At - moments[i-2].At).Seconds()
			bend := float64(a.running - 2*b.running + c.running)
			// If every job is replaced between reads, bend's variance is 6 per running job. Far more is a batch, not noise, so cap it.
			jitter += min(bend*bend, 4*6*float64(min(a.running, b.running, c.running)+1)) / 2
		}
	}
	if jitter == 0 || reads < leastReads {
		return moments[len(moments)-1].At.Seconds()
	}
	return seconds / jitter
}

// longestJobThatDrains is an upper bound on the mean job's length: when the store's total fell by n, at least n jobs had ended.
// It is tightest while a backlog shrinks.
func (q *queue) longestJobThatDrains(work []float64) float64 {
	const leastJobs = 10
	var ended, endedInBacklogs, workInBacklogs float64
	for i := 1; i < len(q.reads); i++ {
		a, b := q.reads[i-1], q.reads[i]
		if fall := float64(a.queued + a.running - b.queued - b.running); fall > 0 {
			if ended += fall; b.queued > 0 {
				endedInBacklogs, workInBacklogs = endedInBacklogs+fall, workInBacklogs+work[i]-work[i-1]
			}
		}
	}
	longest := work[len(work)-1] / max(ended, 1)
	if endedInBacklogs >= leastJobs {
		return min(longest, workInBacklogs/endedInBacklogs)
	}
	return longest
}
