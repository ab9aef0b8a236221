package workload

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// A Generator draws the parts of a workload. The same seed gives the same ones.
type Generator struct {
	*rand.Rand
	// From is the end of the warm-up.
	From time.Duration
}

// NewGenerator begins at a random moment of a minute, which matters since clouds work by the minute.
func NewGenerator(seed uint64) Generator {
	g := Generator{Rand: rand.New(rand.NewPCG(seed, 1))}
	g.From = warmUp + time.Duration(g.Int64N(int64(time.Minute))).Truncate(time.Millisecond)
	return g
}

// A Stream is Poisson arrivals.
type Stream struct {
	Mean time.Duration
	// Sigma makes durations log-normal, up to an hour. With 0 they are even from half to one and a half of the mean.
	Sigma float64
	// Load is the slots that it keeps busy at a time, which is at most Peak.
	Load func(time.Duration) float64
	Peak float64
}

// Steps is a stream that has its first load until From, then each of the others for a while, and the last for good.
func (g Generator) Steps(mean, each time.Duration, loads ...float64) Stream {
	return Stream{Mean: mean, Peak: slices.Max(loads), Load: func(t time.Duration) float64 {
		if t < g.From {
			return loads[0]
		}
		return loads[min(int((t-g.From)/each)+1, len(loads)-1)]
	}}
}

// wave begins at its lowest.
func wave(mean, period time.Duration, low, high float64) Stream {
	return Stream{Mean: mean, Peak: high, Load: func(t time.Duration) float64 {
		return (high+low)/2 - (high-low)/2*math.Cos(2*math.Pi*float64(t)/float64(period))
	}}
}

// Flow draws a stream that is measured for a length of time.
func (g Generator) Flow(length time.Duration, stream Stream) Workload {
	w := Workload{From: g.From, Length: g.From + length, Load: stream.Load}
	mean := float64(stream.Mean)
	for at := -2 * stream.Mean; at < w.Length; at += time.Duration(g.ExpFloat64() * mean / stream.Peak) {
		if g.Float64() >= stream.Load(max(at, 0))/stream.Peak {
			continue
		}
		w.Jobs = appendJob(w.Jobs, at, g.duration(stream.Mean, stream.Sigma))
	}
	return w
}

func (g Generator) duration(mean time.Duration, sigma float64) time.Duration {
	even := time.Duration((0.5 + g.Float64()) * float64(mean))
	if sigma == 0 {
		return even
	}
	return min(time.Duration(float64(mean)*math.Exp(sigma*g.NormFloat64()-sigma*sigma/2)), time.Hour)
}

// Even has evenly spaced jobs, which keep the load constant, so that any change of size is the signal's doing.
func (g Generator) Even(length, duration time.Duration, load float64) Workload {
	w := g.Quiet(length)
	w.Load, w.PeakLoad = func(time.Duration) float64 { return load }, load
	for at := -duration; at < w.Length; at += time.Duration(float64(duration) / load) {
		w.Jobs = appendJob(w.Jobs, at, duration)
	}
	return w
}

// Quiet has no jobs.
func (g Generator) Quiet(length time.Duration) Workload {
	return Workload{From: g.From, Length: g.From + length}
}

// appendJob keeps what is left of a job that arrived before the start, so that a run begins under way.
func appendJob(jobs []Job, arrival, duration time.Duration) []Job {
	if left := duration + min(arrival, 0); left > 0 {
		return append(jobs, Job{Arrival: max(arrival, 0), Duration: left})
	}
	return jobs
}

// A Batch is equal jobs that are enqueued at From, at once or Over a time. It comes again Repeats times, Every so often.
type Batch struct {
	Jobs, Queue, Repeats  int
	Duration, Over, Every time.Duration
}

// With adds a batch.
func (w Workload) With(batch Batch) Workload {
	var jobs []Job
	for round := range batch.Repeats + 1 {
		for i := range batch.Jobs {
			arrival := w.From + time.Duration(round)*batch.Every + batch.Over*time.Duration(i)/time.Duration(batch.Jobs)
			jobs = append(jobs, Job{Arrival: arrival, Duration: batch.Duration, Queue: batch.Queue})
		}
	}
	return w.merged(jobs)
}

// merged adds jobs. Each goes after those that the workload has at the same time.
func (w Workload) merged(jobs []Job) Workload {
	if len(jobs) == 0 {
		return w
	}
	slices.SortStableFunc(jobs, func(a, b Job) int { return cmp.Compare(a.Arrival, b.Arrival) })
	all := make([]Job, 0, len(w.Jobs)+len(jobs))
	for _, job := range w.Jobs {
		for len(jobs) > 0 && jobs[0].Arrival < job.Arrival {
			all, jobs = append(all, jobs[0]), jobs[1:]
		}
		all = append(all, job)
	}
	all = append(all, jobs...)
	w.Jobs = all
	return w
}
