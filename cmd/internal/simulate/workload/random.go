package workload

import (
	"cmp"
	"math"
	"time"
)

// between is even on a logarithmic scale.
func (g Generator) between(low, high float64) float64 { return low * math.Pow(high/low, g.Float64()) }

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// fleet draws a fleet and its load, but for the slots and the start-up if those are given. It also returns the mean job, in seconds.
func (g Generator) fleet(given Fleet) (f *Fleet, mean float64) {
	f = &Fleet{
		Slots: cmp.Or(given.Slots, 1<<g.IntN(7)), StartupSeconds: cmp.Or(given.StartupSeconds, int(g.between(15, 300))),
		MaxInstances: 300,
	}
	mean = g.between(0.1, 600)
	f.MeanJob, f.Sigma = seconds(mean), []float64{0, 0, 1, 2}[g.IntN(4)]
	f.High = min(g.between(3, 60)*float64(f.Slots), 60*mean) // at most 60 jobs a second
	f.Low = f.High / g.between(2, 12)
	return f, mean
}

// Random draws a fleet, and a step, a wave or batches for it. It keeps the slots and the start-up that are given.
func (g Generator) Random(given Fleet) Workload {
	f, mean := g.fleet(given)
	g.From += warmUp // for the longest start-up
	var batch Batch
	stream := g.Steps(f.MeanJob, forGood, f.Low)
	switch g.IntN(3) {
	case 0:
		f.Shape, stream = "step", g.Steps(f.MeanJob, seconds(g.between(600, 2400)), f.Low, f.High, f.Low)
	case 1:
		f.Shape, stream = "wave", wave(f.MeanJob, seconds(g.between(1200, 7200)), f.Low, f.High)
	default:
		f.Shape, batch = "batch", Batch{
			Jobs: int(f.High*max(1, g.between(30, 200)/mean)) + 1, Duration: f.MeanJob,
			Over: seconds(g.between(0.1, 60)), Every: 15 * minute, Repeats: g.IntN(3),
		}
	}
	stream.Sigma = f.Sigma
	w := g.Flow(time.Hour, stream).With(batch)
	w.Fleet = f
	return w
}

// longer looks like a bottleneck and is none: for twenty minutes, jobs are four times as long.
func (g Generator) longer() Workload {
	f, _ := g.fleet(Fleet{})
	f.Shape, f.Low = "step", f.High/4
	g.From += warmUp
	stream := g.Steps(f.MeanJob, forGood, f.Low)
	stream.Sigma = f.Sigma
	w := g.Flow(time.Hour, stream)
	for i, job := range w.Jobs {
		if since := job.Arrival - w.From; since > 5*minute && since < 25*minute {
			w.Jobs[i].Duration = min(4*job.Duration, time.Hour)
		}
	}
	w.Fleet = f
	return w
}

type timing int

const (
	onAPeriod timing = iota
	atRandom
	scheduled // at random, but the store holds them beforehand
)

// batches come every 15, 30 or 60 minutes, or as often at random, for eight hours. Each is up to a quarter larger or
// smaller, and up to 10 s late. Nearly two of the hours are warm-up, in which a sizer can learn the period.
func (g Generator) batches(when timing) Workload {
	f, mean := g.fleet(Fleet{})
	f.Shape, f.Low = "batch", min(f.Low/2, mean)
	period, size, over := 15*minute<<g.IntN(3), f.High*max(1, g.between(30, 200)/mean), g.between(0.1, 60)
	first := g.From + warmUp
	g.From = first + 115*minute
	stream := g.Steps(f.MeanJob, forGood, f.Low)
	stream.Sigma = f.Sigma
	w := g.Flow(6*time.Hour, stream)

	var jobs []Job
	for at := first; at < w.Length-10*minute; {
		begins, count := at+seconds(10*g.Float64()), int(size*(0.75+0.5*g.Float64()))+1
		for i := range count {
			jobs = append(jobs, Job{
				Arrival: begins + seconds(over*float64(i)/float64(count)), Duration: g.duration(f.MeanJob, f.Sigma), Scheduled: when == scheduled,
			})
		}
		if when == onAPeriod {
			at += period
		} else {
			at += time.Duration(float64(period) * g.ExpFloat64())
		}
	}
	w.Fleet = f
	return w.merged(jobs)
}
