package replay

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
)

const (
	// jobsInAll is how many jobs the simulator runs in a few seconds. Above it, short jobs are merged into longer ones.
	jobsInAll = 5_000_000
	// mostJobs is the limit after merging. So many take minutes to simulate.
	mostJobs = 200_000_000
	// jobsInAPart is the size of the parts that are simulated one at a time, to bound memory.
	jobsInAPart = 300_000
	// longestOverlap is the most earlier time that a part repeats as its warm-up: enough for the sizer to learn hourly batches.
	longestOverlap = 3 * time.Hour
)

// Parts returns the jobs, split into consecutive periods. If they are very many, short ones that arrived together are merged,
// with the same total work. A merged job stays under a tenth of the shortest target, so that no wait changes much.
func (r *Replay) Parts(shortestTarget float64) (workload.Parts, error) {
	joinTo := 0.0
	for r.jobsIn(0, r.steps(), joinTo) > jobsInAll && joinTo < shortestTarget/10 {
		joinTo = min(max(2*joinTo, 0.125), shortestTarget/10)
	}
	if joinTo > 0 {
		r.note("For speed, jobs shorter than %.3g s are joined into jobs of about that length.", joinTo)
	}
	if r.jobsIn(0, r.steps(), joinTo) > mostJobs {
		return nil, fmt.Errorf("it has more than %d million jobs, even with short ones joined: replay a shorter one", mostJobs/1_000_000)
	}
	var parts workload.Parts
	for first, from := 0, warmUpSteps; from < r.steps(); {
		to := from + 1
		for jobs := r.jobsIn(first, to, joinTo); to < r.steps() && jobs < jobsInAPart; to++ {
			jobs += r.jobsIn(to, to+1, joinTo)
		}
		// However dense the jobs, a part is no shorter than its warm-up.
		to = min(max(to, from+warmUpSteps), r.steps())
		if r.jobsIn(first, to, joinTo) > 10*jobsInAPart {
			return nil, fmt.Errorf("more than %d jobs arrive within some 20 minutes of it, even with short ones joined: replay another period", 10*jobsInAPart)
		}
		parts = append(parts, r.part(first, from, to, joinTo))

		first, from = max(to-warmUpSteps, 0), to
		for jobs := 0.0; first > 0 && jobs < jobsInAPart/4 && r.stepEnd(from-1)-r.stepEnd(first) < longestOverlap; first-- {
			jobs += r.jobsIn(first-1, first, joinTo)
		}
	}
	return parts, nil
}

// joined is the number of jobs left after merging short ones into jobs of about so many seconds.
func (a arrivals) joined(seconds float64) float64 {
	if seconds == 0 {
		return float64(a.jobs)
	}
	return min(float64(a.jobs), math.Ceil(float64(a.work)/seconds))
}

func (r *Replay) jobsIn(from, to int, joinTo float64) (jobs float64) {
	for _, q := range r.queues {
		for _, a := range q.arrivals[from:to] {
			jobs += a.joined(joinTo)
		}
	}
	return jobs
}

// QueueNames has the queues that are replayed.
func (r *Replay) QueueNames() (names []string) {
	for _, q := range r.queues {
		names = append(names, q.name)
	}
	return names
}

// part returns the workload of steps [first, to). Steps [first, from) are its warm-up.
func (r *Replay) part(first, from, to int, joinTo float64) func() workload.Workload {
	return func() workload.Workload {
		origin := r.stepEnd(first - 1)
		var running float64
		w := workload.Workload{
			Name: r.Fleet, Queues: r.QueueNames(), From: r.stepEnd(from-1) - origin, Length: r.stepEnd(to-1) - origin,
			Jobs: make([]workload.Job, 0, int(r.jobsIn(first, to, joinTo))),
			// The simulator takes the fleet's first size from this.
			Load: func(time.Duration) float64 { return running },
		}
		for _, q := range r.queues {
			running += float64(q.reads[max(first-warmUpSteps, 0)].running)
		}
		random := rand.New(rand.NewPCG(uint64(first), 0))
		for step := first; step < to; step++ {
			begins, before := r.stepEnd(step-1), len(w.Jobs)
			for i, q := range r.queues {
				w.Jobs = q.arrivals[step].appendJobs(w.Jobs, random, i, begins-origin, r.stepEnd(step)-begins, joinTo)
			}
			slices.SortStableFunc(w.Jobs[before:], func(a, b workload.Job) int { return cmp.Compare(a.Arrival, b.Arrival) })
		}
		return w
	}
}

// appendJobs spreads the jobs over their step at random, so that they queue as real ones do.
// Their lengths differ a little, or a batch's would all end at once.
func (a arrivals) appendJobs(jobs []workload.Job, random *rand.Rand, queue int, begins, lasts time.Duration, joinTo float64) []workload.Job {
	count := a.joined(joinTo)
	for n := range int(count) {
		_, spread := math.Modf(float64(n/2) * math.Phi)
		if n%2 == 1 {
			spread = -spread // so that each pair keeps its work
		} else if n == int(count)-1 {
			spread = 0
		}
		jobs = append(jobs, workload.Job{
			Arrival:  begins + time.Duration(float64(lasts)*random.Float64()),
			Duration: time.Duration(float64(a.work) / count * (1 + spread/4) * float64(time.Second)),
			Queue:    queue, Scheduled: a.scheduled,
		})
	}
	return jobs
}
