package sizer

import "slices"

// maxCohorts bounds a line's memory. At one for each read, the first merge comes after eight minutes.
const maxCohorts = 48

// crumb is the part of a job that rounding may leave.
const crumb = 1e-6

// A cohort is the jobs that joined a line between two reads.
type cohort struct{ at, jobs float64 }

// A line is the waiting or the running jobs of a queue, oldest first. A store gives only counts,
// so jobs are taken to leave in the order in which they came.
type line []cohort

func (l line) jobs() (sum float64) {
	for _, c := range l {
		sum += c.jobs
	}
	return sum
}

func (l *line) join(at, jobs float64) {
	if jobs <= 0 {
		return
	}
	if len(*l) == maxCohorts {
		l.mergeClosest(at)
	}
	*l = append(*l, cohort{at, jobs})
}

// mergeClosest joins the two neighbours whose ages differ by the least share.
func (l *line) mergeClosest(now float64) {
	c, closest := *l, 0
	apart := func(i int) float64 { return (c[i+1].at - c[i].at) / (now - c[i].at + 1) }
	for i := range len(c) - 1 {
		if apart(i) < apart(closest) {
			closest = i
		}
	}
	a, b := c[closest], c[closest+1]
	c[closest] = cohort{(a.at*a.jobs + b.at*b.jobs) / (a.jobs + b.jobs), a.jobs + b.jobs}
	*l = slices.Delete(c, closest+1, closest+2)
}

// leave takes jobs from the front, and returns the time that they spent in the line.
func (l *line) leave(at, jobs float64) (seconds float64) {
	c, gone := *l, 0
	for ; gone < len(c); gone++ {
		n := max(min(jobs, c[gone].jobs), 0)
		seconds, jobs = seconds+n*max(at-c[gone].at, 0), jobs-n
		if c[gone].jobs -= n; c[gone].jobs > crumb {
			break
		}
	}
	*l = slices.Delete(c, 0, gone)
	return seconds
}

// keep leaves only the newest jobs.
func (l *line) keep(jobs float64) {
	c, first := *l, len(*l)
	for ; first > 0 && jobs > crumb; first-- {
		c[first-1].jobs = min(c[first-1].jobs, jobs)
		jobs -= c[first-1].jobs
	}
	*l = slices.Delete(c, 0, first)
}

// olderThan is the jobs that have been in the line for over so many seconds, with all their time in it.
func (l line) olderThan(now, seconds float64) (old Work) {
	for _, c := range l {
		if age := now - c.at; age > seconds {
			old = old.plus(Work{c.jobs, c.jobs * age})
		}
	}
	return old
}
