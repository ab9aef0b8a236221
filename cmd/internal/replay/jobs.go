package replay

import (
	"math"
	"slices"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
)

// The replay begins with a warm-up at the first read's load, so that the modelled sizer knows its fleet.
const warmUpSteps, warmUpStep = 60, 10 * time.Second

// arrivals are a queue's jobs that came between two reads.
type arrivals struct {
	jobs, work float32 // work is the sum of their lengths, in seconds
	scheduled  bool
}

// stepEnd is the time at which a step of the replay ends. After the warm-up there is one step for each read. Two steps take
// no time: step 0 adds the jobs that were running at the first read, and the first after the warm-up those that were queued.
func (r *Replay) stepEnd(step int) time.Duration {
	if step < warmUpSteps {
		return time.Duration(max(step, 0)) * warmUpStep
	}
	return (warmUpSteps-1)*warmUpStep + r.Moments[step-warmUpSteps].At
}

func (r *Replay) steps() int { return warmUpSteps + len(r.Moments) }

func (r *Replay) rebuildJobs(statedJob float64) {
	waits, waitsKnown := simulate.Waits{}, true
	var guesses []string
	for _, q := range r.queues {
		job, guessed := q.meanJob(r.Moments, statedJob)
		if guessed {
			guesses = append(guesses, q.name)
			// A backlog's wait then depends on the guess, unless the store's ages show that it was over in a moment.
			waitsKnown = waitsKnown && !q.lackedAge
		}
		q.arrivals = r.flowOf(q, job).arrivals(q, waits)
	}
	if waitsKnown {
		r.Ran.P95WaitSeconds = new(waits.P95())
	}
	if guesses != nil {
		r.note("The length of jobs is a guess for %.40q: give --job-seconds.", guesses[:min(len(guesses), 5)])
	}
}

// A flow is a queue's cumulative counts of jobs arrived, started and ended, at the times in at, which are in seconds.
type flow struct{ at, arrived, started, ended []float64 }

func (f *flow) add(at, queued, running, ended float64) {
	f.at, f.ended = append(f.at, at), append(f.ended, ended)
	f.started, f.arrived = append(f.started, ended+running), append(f.arrived, ended+running+queued)
}

// standingBacklog is how many of the first read's queued jobs are a steady-state backlog: at most the next three minutes' arrivals.
// A fleet whose jobs wait near the target always has one, so the warm-up builds it gradually. The rest arrive as a batch.
func (r *Replay) standingBacklog(q *queue, meanJob float64) float32 {
	var arrived float32
	for i := 1; i < len(q.reads) && r.Moments[i].At <= 3*time.Minute; i++ {
		a, b := q.reads[i-1], q.reads[i]
		if b.ended < 0 {
			b.ended = (a.running + b.running) / 2 * float32((r.Moments[i].At-r.Moments[i-1].At).Seconds()/meanJob)
		}
		arrived += b.ended + b.queued + b.running - a.queued - a.running
	}
	return min(q.reads[0].queued, max(arrived, 0))
}

// flowOf returns a queue's flow: a point of zeros, one for the end of each step, and three in which the remaining jobs finish.
func (r *Replay) flowOf(q *queue, meanJob float64) (f flow) {
	f.add(0, 0, 0, 0)
	var at, queued, running, ended float64
	standing := r.standingBacklog(q, meanJob)
	for step := range r.steps() {
		read := counts{queued: standing * float32(step) / (warmUpSteps - 1), running: q.reads[0].running, ended: -1}
		if step >= warmUpSteps {
			read = q.reads[step-warmUpSteps]
		}
		now, nowQueued, nowRunning, justEnded := r.stepEnd(step).Seconds(), float64(read.queued), float64(read.running), float64(read.ended)
		if justEnded < 0 {
			justEnded = (running + nowRunning) / 2 * (now - at) / meanJob
		}
		// Jobs that are gone have ended, whatever was counted. Deleted ones thus become jobs that take no time.
		ended += max(justEnded, running-nowRunning, running+queued-nowRunning-nowQueued)
		at, queued, running = now, nowQueued, nowRunning
		f.add(at, queued, running, ended)
	}
	f.add(at, 0, running+queued, ended)
	f.add(at+meanJob, 0, queued, ended+running)
	f.add(at+meanJob, 0, 0, ended+running+queued)
	return f
}

// arrivals rebuilds each step's jobs, matching the nth to arrive with the nth to start and the nth to end. It records their waits in waits.
func (f flow) arrivals(q *queue, waits simulate.Waits) []arrivals {
	// A batch may arrive within one step and start over hundreds, so its waits are taken in slices.
	const mostSlices = 100
	arrived, started, ended := curve{f.at, f.arrived, 0}, curve{f.at, f.started, 0}, curve{f.at, f.ended, 0}
	all := make([]arrivals, warmUpSteps+len(q.reads))
	for step := range all {
		first, last := math.Round(f.arrived[step]), math.Round(f.arrived[step+1])
		pieces := min(last-first, 1+math.Ceil(f.arrived[step+1]-f.started[step+1]), mostSlices)
		var work float64
		for piece := range int(pieces) {
			jobs := (last - first) / pieces
			from := first + float64(piece)*jobs
			start := started.meanTime(from, from+jobs)
			work += jobs * (ended.meanTime(from, from+jobs) - start)
			if wait := start - arrived.meanTime(from, from+jobs); step >= warmUpSteps {
				waits.Add(wait, jobs)
			}
		}
		all[step] = arrivals{jobs: float32(last - first), work: float32(max(work, (last-first)*shortestJob))}
		all[step].scheduled = step > warmUpSteps && 2*q.reads[step-warmUpSteps-1].due > all[step].jobs
	}
	return all
}

// A curve is a cumulative count over time, interpolated linearly.
type curve struct {
	at, count []float64
	// segment is where the last call ended.
	segment int
}

// meanTime is the mean of the times at which the count passed from one value to a higher. Each call must begin where the last ended.
func (c *curve) meanTime(from, to float64) float64 {
	var sum, weight float64
	for ; c.segment+1 < len(c.count); c.segment++ {
		i := c.segment
		if low, high := max(from, c.count[i]), min(to, c.count[i+1]); high > low {
			share := ((low+high)/2 - c.count[i]) / (c.count[i+1] - c.count[i])
			sum, weight = sum+(high-low)*(c.at[i]+share*(c.at[i+1]-c.at[i])), weight+high-low
		}
		if c.count[i+1] >= to {
			break
		}
	}
	if weight == 0 {
		return slices.Max(c.at)
	}
	return sum / weight
}
