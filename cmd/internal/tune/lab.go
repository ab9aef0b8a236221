package tune

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
)

type simulator func(context.Context, simulate.Config, workload.Workload) (simulate.Result, error)

// A lab runs simulations, one to a core, and remembers their results. The first error cancels its context,
// after which every result is empty.
type lab struct {
	ctx      context.Context
	fail     context.CancelCauseFunc
	problem  Problem
	simulate simulator
	cores    chan struct{}

	mu            sync.Mutex
	roughly, full map[Settings]Trial
	runs          int
}

func newLab(ctx context.Context, p Problem, run simulator) *lab {
	l := &lab{problem: p, simulate: run, cores: make(chan struct{}, runtime.GOMAXPROCS(0)), roughly: map[Settings]Trial{}, full: map[Settings]Trial{}}
	l.ctx, l.fail = context.WithCancelCause(ctx)
	return l
}

// rough tries settings on the search's seeds. It stops at the first if that waits over bar or costs over budget.
func (l *lab) rough(s Settings, bar, budget float64) Trial {
	config := s.In(l.problem.Config).Roughly()
	config.Seed += searchOffset
	trial := l.extend(l.roughly, "searching", s, config, 1)
	if trial.Wait() > bar || trial.Results[0].InstanceMinutes > budget {
		return trial
	}
	return l.extend(l.roughly, "searching", s, config, searchSeeds)
}

// check tries settings in full on the check's seeds. It stops at the first two if either waits over goal.
func (l *lab) check(s Settings, goal float64) Trial {
	config := s.In(l.problem.Config)
	if trial := l.extend(l.full, "checking", s, config, 2); trial.Wait() > goal {
		return trial
	}
	return l.extend(l.full, "checking", s, config, checkSeeds)
}

// extend returns a trial with results for at least so many seeds, counted from the config's.
func (l *lab) extend(trials map[Settings]Trial, stage string, s Settings, config simulate.Config, seeds int) Trial {
	l.mu.Lock()
	trial := trials[s]
	l.mu.Unlock()

	var missing []uint64
	for i := len(trial.Seeds); i < seeds; i++ {
		missing = append(missing, config.Seed+uint64(i))
	}
	trial = Trial{s, slices.Concat(trial.Seeds, missing), slices.Concat(trial.Results, each(missing, func(seed uint64) simulate.Result {
		config := config
		config.Seed = seed
		return l.run(stage, config, l.problem.Workload)
	}))}

	l.mu.Lock()
	defer l.mu.Unlock()
	trials[s] = trial
	return trial
}

func (l *lab) run(stage string, config simulate.Config, jobs func(seed uint64) workload.Workload) simulate.Result {
	l.cores <- struct{}{}
	defer func() { <-l.cores }()
	if l.ctx.Err() != nil {
		return simulate.Result{}
	}
	result, err := l.simulate(l.ctx, config, jobs(config.Seed))
	if err != nil {
		l.fail(err)
	}
	result.Timeline = nil // hundreds of them would fill the memory

	l.mu.Lock()
	defer l.mu.Unlock()
	l.runs++
	l.problem.Progress(stage, l.runs)
	return result
}

// tried lists the rough trials, the cheapest first.
func (l *lab) tried() []Trial {
	return slices.SortedFunc(maps.Values(l.roughly), func(a, b Trial) int {
		return cmp.Or(cmp.Compare(a.Cost(), b.Cost()), cmp.Compare(a.Wait(), b.Wait()), cmp.Compare(a.MinInstances, b.MinInstances),
			cmp.Compare(a.TargetWaitSeconds, b.TargetWaitSeconds), cmp.Compare(a.TargetUtilization, b.TargetUtilization), cmp.Compare(a.HoldSeconds, b.HoldSeconds))
	})
}

// each maps its inputs side by side.
func each[In, Out any](inputs []In, do func(In) Out) []Out {
	outputs := make([]Out, len(inputs))
	var group sync.WaitGroup
	for i, input := range inputs {
		group.Go(func() { outputs[i] = do(input) })
	}
	group.Wait()
	return outputs
}
