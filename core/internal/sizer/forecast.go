package sizer

import (
	"math"
	"slices"
)

const (
	// usualWindow smooths the rate that a batch must stand out from.
	usualWindow = 600
	// maxBatches bounds memory. It covers three days of a daily batch, beside some others.
	maxBatches = 32
	// periodSlack is how far a batch may be from its time: a read, and a scheduler that is a little late.
	periodSlack = 25
	// Batches are alike if neither has over this many times the other's jobs.
	alikeFactor = 3
)

// cronPeriods are those that people give to schedulers. To try any other would find periods in chance.
func cronPeriods() []float64 {
	return []float64{300, 600, 900, 1200, 1800, 3600, 2 * 3600, 3 * 3600, 4 * 3600, 6 * 3600, 12 * 3600, 24 * 3600}
}

// A batch is jobs that arrive evenly, from a time and over some seconds.
type batch struct {
	at, over, jobs float64
	// scheduled says that the store holds the jobs already. Otherwise they are only expected.
	scheduled bool
}

// recurrence finds batches that come on a period. It looks one period past a batch that really came, so it stops once it is wrong.
type recurrence struct {
	usual, watched float64 // arrivals a second between batches, and for how long they were measured
	open           batch
	past, expected []batch
}

func (r *recurrence) note(at, interval, arrived float64) {
	if interval == 0 {
		return
	}
	// Random arrivals vary by their root. Three times that begins a batch, and once that keeps it going.
	usual := r.usual * interval
	noise := 3*math.Sqrt(usual) + 2
	if r.open.jobs > 0 {
		noise = math.Sqrt(usual)
	}
	counted := arrived
	switch {
	case r.watched > 0 && arrived > usual+noise:
		if r.open.jobs == 0 {
			r.open.at = at - interval/2
		}
		r.open.jobs, r.open.over, counted = r.open.jobs+arrived-usual, at-interval/2-r.open.at, usual+noise
	case r.open.jobs > 0:
		r.close(r.open)
		r.open = batch{}
	}
	r.watched = min(r.watched+interval, usualWindow)
	r.usual += (counted/interval - r.usual) * min(interval/r.watched, 1)
}

func (r *recurrence) close(b batch) {
	if next, recurs := nextBatch(b, r.past); recurs {
		r.expected = append(r.expected, next)
	}
	r.past = append(r.past[max(len(r.past)-maxBatches+1, 0):], b)
}

// nextBatch needs three batches a period apart, or two if there have been no others like them.
func nextBatch(latest batch, past []batch) (next batch, recurs bool) {
	alike := slices.DeleteFunc(slices.Clone(past), func(b batch) bool {
		return b.jobs > alikeFactor*latest.jobs || latest.jobs > alikeFactor*b.jobs
	})
	for _, period := range cronPeriods() {
		next = batch{at: latest.at + period, over: latest.over, jobs: latest.jobs}
		found := 0
		for _, b := range slices.Backward(alike) {
			if found < 2 && math.Abs(latest.at-float64(found+1)*period-b.at) <= periodSlack {
				found++
				next.jobs, next.over = next.jobs+(b.jobs-next.jobs)/float64(found+1), next.over+(b.over-next.over)/float64(found+1)
			}
		}
		if found == 2 || found == 1 && len(alike) == 1 {
			return next, true
		}
	}
	return batch{}, false
}

// upcoming has the batches that are expected, and those that the store has scheduled.
func (r *recurrence) upcoming(at float64, due []Due) []batch {
	r.expected = slices.DeleteFunc(r.expected, func(b batch) bool { return at > b.at+b.over+periodSlack/2 })
	all := slices.Clone(r.expected)
	for _, d := range due {
		all = append(all, batch{at: at + d.In, jobs: d.Jobs, scheduled: true})
	}
	return all
}
