package simulate

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
)

// RunParts simulates each part in turn, and returns the result of the whole. It calls progress, unless that is nil,
// with the fraction done.
func RunParts(ctx context.Context, config Config, parts workload.Parts, progress func(float64)) (Result, error) {
	if len(parts) == 1 {
		return Run(ctx, config, parts[0](), progress)
	}
	var whole Result
	waits := Waits{}
	for i, part := range parts {
		s, err := newSimulation(config, part())
		if err != nil {
			return Result{}, err
		}
		r, err := s.run(ctx, func(done float64) {
			if progress != nil {
				progress((float64(i) + done) / float64(len(parts)))
			}
		})
		if err != nil {
			return Result{}, err
		}
		for n, j := range s.jobs {
			if s.workload.Jobs[n].Arrival >= s.workload.From {
				waits.Add(j.waited.Seconds(), 1)
			}
		}
		if i > 0 {
			r = r.after(whole)
		}
		whole = r
	}
	whole.P95WaitSeconds = waits.P95()
	return whole, nil
}

// after adds the result of the time before, all but its p95 wait.
func (r Result) after(before Result) Result {
	mean := func(a, b, weightA, weightB float64) float64 { return (a*weightA + b*weightB) / max(weightA+weightB, 1) }
	r.MeanWaitSeconds = round(mean(r.MeanWaitSeconds, before.MeanWaitSeconds, float64(r.Jobs), float64(before.Jobs)))
	r.LateShare = mean(r.LateShare, before.LateShare, float64(r.Jobs), float64(before.Jobs))
	r.DollarsPerMonth = math.Round(100*mean(r.DollarsPerMonth, before.DollarsPerMonth, r.Minutes, before.Minutes)) / 100
	if r.FirstScaleOutSeconds != nil {
		r.FirstScaleOutSeconds = new(*r.FirstScaleOutSeconds + 60*before.Minutes)
	}
	r.FirstScaleOutSeconds, r.StartInstances = cmp.Or(before.FirstScaleOutSeconds, r.FirstScaleOutSeconds), before.StartInstances
	r.PeakInstances, r.LowestInstances = max(r.PeakInstances, before.PeakInstances), min(r.LowestInstances, before.LowestInstances)
	r.NeededInstances = max(r.NeededInstances, before.NeededInstances)
	r.Minutes, r.InstanceMinutes = round(r.Minutes+before.Minutes), round(r.InstanceMinutes+before.InstanceMinutes)
	r.IdealInstanceMinutes = round(r.IdealInstanceMinutes + before.IdealInstanceMinutes)
	r.Spent = Spent{
		round(r.Spent.Starting + before.Spent.Starting), round(r.Spent.Busy + before.Spent.Busy),
		round(r.Spent.Idle + before.Spent.Idle), round(r.Spent.Stopping + before.Spent.Stopping),
	}
	r.ScaleIns, r.DirectionChanges = r.ScaleIns+before.ScaleIns, r.DirectionChanges+before.DirectionChanges
	r.Jobs, r.JobsInterrupted = r.Jobs+before.Jobs, r.JobsInterrupted+before.JobsInterrupted
	return r
}

// Waits counts jobs by their wait in tenths of a second, so that its size does not grow with their number.
type Waits map[int]float64

// Add counts jobs that waited so many seconds.
func (w Waits) Add(seconds, jobs float64) { w[int(math.Round(10*seconds))] += jobs }

// P95 is the seconds within which 95% of the jobs started.
func (w Waits) P95() float64 {
	var all, sooner float64
	tenths := slices.Sorted(maps.Keys(w))
	for _, wait := range tenths {
		all += w[wait]
	}
	for _, wait := range tenths {
		if sooner += w[wait]; sooner >= 0.95*all {
			return float64(wait) / 10
		}
	}
	return 0
}
