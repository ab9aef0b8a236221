package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
)

// The sizer was tuned on other seeds than these.
const (
	firstSeed, seeds = 1, 20
	firstDraw, draws = 1001, 100
)

// A lab runs each experiment once, however many figures come from it.
type lab struct {
	done    map[string]runs
	failure error
}

// An edit changes a run's settings from the defaults.
type edit func(*simulate.Config)

// A subject is a workload, and the seeds that it runs on.
type subject struct {
	name         string
	first, count int
	build        func(seed uint64) (workload.Workload, error)
}

func scenario(name string) subject {
	s := subject{name, firstSeed, seeds, func(seed uint64) (workload.Workload, error) { return workload.Scenario(name, seed) }}
	if name == "random" {
		s.first, s.count = firstDraw, draws
	}
	return s
}

// probe is a workload that asks one question, and is no scenario of the command's.
func probe(name string, build func(workload.Generator) workload.Workload) subject {
	return subject{name, firstSeed, seeds, func(seed uint64) (workload.Workload, error) { return build(workload.NewGenerator(seed)), nil }}
}

// run gives a result for each seed.
func (l *lab) run(platform simulate.Platform, s subject, edits ...edit) runs {
	configure := func(w workload.Workload, seed uint64) simulate.Config {
		config := simulate.DefaultConfig(platform)
		config.Seed = seed
		config.Adopt(w, func(string) bool { return false })
		for _, edit := range edits {
			edit(&config)
		}
		return config
	}
	key := fmt.Sprint(s.name, s.first, s.count, configure(workload.Workload{}, 0))
	if l.done[key] != nil {
		return l.done[key]
	}

	all := make(runs, s.count)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range all {
		group.Go(func() error {
			seed := uint64(s.first + i)
			w, err := s.build(seed)
			if err != nil {
				return err
			}
			config := configure(w, seed)
			all[i], err = simulate.Run(context.Background(), config, w, nil)
			all[i].NeededInstances = min(all[i].NeededInstances, config.MaxInstances)
			all[i].Timeline = slices.Clone(all[i].Timeline[:min(int(workload.OutageLength/time.Second), len(all[i].Timeline))])
			return err
		})
	}
	l.done[key], l.failure = all, cmp.Or(l.failure, group.Wait())
	return all
}

type (
	runs    []simulate.Result
	measure func(simulate.Result) float64
)

func (r runs) median(of measure) float64 {
	values := r.sorted(of)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func (r runs) worst(of measure) float64 { return r.sorted(of)[len(r)-1] }

func (r runs) ninetieth(of measure) float64 { return r.sorted(of)[(9*len(r)+9)/10-1] }

// mean is geometric.
func (r runs) mean(of measure) float64 {
	sum := 0.0
	for _, result := range r {
		sum += math.Log(of(result))
	}
	return math.Exp(sum / float64(len(r)))
}

// meanP95 adds ten seconds to each wait and takes them off again, since many waits are 0.
func (r runs) meanP95() float64 {
	return r.mean(func(r simulate.Result) float64 { return r.P95WaitSeconds + 10 }) - 10
}

func (r runs) total(of measure) (sum float64) {
	for _, result := range r {
		sum += of(result)
	}
	return sum
}

func (r runs) all(hold func(simulate.Result) bool) bool {
	return !slices.ContainsFunc(r, func(result simulate.Result) bool { return !hold(result) })
}

func (r runs) sorted(of measure) (values []float64) {
	for _, result := range r {
		values = append(values, of(result))
	}
	slices.Sort(values)
	return values
}

func meanWait(r simulate.Result) float64    { return r.MeanWaitSeconds }
func p95Wait(r simulate.Result) float64     { return r.P95WaitSeconds }
func peak(r simulate.Result) float64        { return float64(r.PeakInstances) }
func growth(r simulate.Result) float64      { return float64(r.PeakInstances - r.StartInstances) }
func dip(r simulate.Result) float64         { return float64(max(r.NeededInstances-r.LowestInstances, 0)) }
func final(r simulate.Result) float64       { return float64(r.FinalInstances) }
func minutes(r simulate.Result) float64     { return r.InstanceMinutes }
func scaleIns(r simulate.Result) float64    { return float64(r.ScaleIns) }
func interrupted(r simulate.Result) float64 { return float64(r.JobsInterrupted) }

func cost(r simulate.Result) float64 { return r.InstanceMinutes / r.IdealInstanceMinutes }
func overshoot(r simulate.Result) float64 {
	return float64(r.PeakInstances) / float64(r.NeededInstances)
}
func shortfall(r simulate.Result) float64     { return 100 * r.WorstShortfall }
func earlyScaleIns(r simulate.Result) float64 { return float64(r.EarlyScaleIns) }

func changesAnHour(r simulate.Result) float64 { return float64(r.DirectionChanges) / r.Minutes * 60 }

func firstScaleOut(r simulate.Result) float64 {
	if r.FirstScaleOutSeconds == nil {
		return math.Inf(1)
	}
	return *r.FirstScaleOutSeconds
}

// slotsLostInOutage rests on run, which keeps only as much of the timeline as an outage lasts.
func slotsLostInOutage(r simulate.Result) (lost float64) {
	for _, moment := range r.Timeline {
		lost = max(lost, float64(r.Timeline[0].Capacity-moment.Capacity))
	}
	return lost
}
