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

// The sizer was tuned on the seeds from 1 to 100, and never on these.
const firstSeed = 5001

// How many seeds a subject runs on. A fleet of embedded samplers takes ten times as long as a watcher.
const manyDraws, someDraws, fewDraws, seeds, slowSeeds = 200, 40, 20, 10, 5

// A lab runs each experiment once, however many figures come from it.
type lab struct {
	// quick runs a fifth of the seeds, but ten if there are so many, and those on which the sizer may be tuned.
	quick   bool
	done    map[string]runs
	failure error
}

// An edit changes a run's settings from the defaults.
type edit func(*simulate.Config)

// A subject is a workload, and the number of seeds that it runs on.
type subject struct {
	name  string
	count int
	build func(seed uint64) (workload.Workload, error)
}

func scenario(name string) subject {
	return subject{name, seeds, func(seed uint64) (workload.Workload, error) { return workload.Scenario(name, seed) }}
}

// probe is a workload that asks one question, and is no scenario of the command's.
func probe(name string, build func(workload.Generator) workload.Workload) subject {
	return subject{name, seeds, func(seed uint64) (workload.Workload, error) { return build(workload.NewGenerator(seed)), nil }}
}

// batch comes once the sizer has seen its first size come about.
func batch(b workload.Batch) subject {
	return probe(fmt.Sprint(b), func(g workload.Generator) workload.Workload {
		g.From += 5 * time.Minute
		return g.Quiet(30 * time.Minute).With(b)
	})
}

func (s subject) on(count int) subject { return subject{s.name, count, s.build} }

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
	first := firstSeed
	if l.quick {
		first, s.count = 1, max(s.count/5, min(s.count, 10))
	}
	key := fmt.Sprintf("%s %d %+v", s.name, s.count, configure(workload.Workload{}, 0))
	if l.done[key] != nil {
		return l.done[key]
	}

	all := make(runs, s.count)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range all {
		group.Go(func() error {
			seed := uint64(first + i)
			w, err := s.build(seed)
			if err != nil {
				return err
			}
			config := configure(w, seed)
			all[i].Result, err = simulate.Run(context.Background(), config, w, nil)
			all[i].target = config.TargetWaitSeconds
			all[i].NeededInstances = min(all[i].NeededInstances, config.MaxInstances)
			return err
		})
	}
	l.done[key], l.failure = all, cmp.Or(l.failure, group.Wait())
	return all
}

type result struct {
	simulate.Result
	target float64
}

type (
	runs    []result
	measure func(result) float64
)

func (r runs) median(of measure) float64 {
	values := r.sorted(of)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func (r runs) worst(of measure) float64 { return r.sorted(of)[len(r)-1] }

// mean is geometric.
func (r runs) mean(of measure) float64 {
	sum := 0.0
	for _, one := range r {
		sum += math.Log(of(one))
	}
	return math.Exp(sum / float64(len(r)))
}

// meanP95 adds ten seconds to each wait and takes them off again, since many waits are 0.
func (r runs) meanP95() float64 {
	return r.mean(func(r result) float64 { return r.P95WaitSeconds + 10 }) - 10
}

// average is arithmetic.
func (r runs) average(of measure) float64 { return r.total(of) / float64(len(r)) }

func (r runs) total(of measure) (sum float64) {
	for _, one := range r {
		sum += of(one)
	}
	return sum
}

func (r runs) all(hold func(result) bool) bool {
	return !slices.ContainsFunc(r, func(one result) bool { return !hold(one) })
}

func (r runs) sorted(of measure) (values []float64) {
	for _, one := range r {
		values = append(values, of(one))
	}
	slices.Sort(values)
	return values
}
