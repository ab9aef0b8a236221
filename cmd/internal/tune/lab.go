package tune

import (
	"context"
	"runtime"
	"sync"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
)

const (
	searchSeeds, checkSeeds = 2, 4
	// searchOffset keeps the search's seeds apart from the user's, which begin the check's.
	searchOffset = 1000
)

type simulator func(context.Context, simulate.Config, workload.Parts) (simulate.Result, error)

// A lab runs simulations, one to a core, and remembers their results. The first error cancels its context,
// after which every result is empty.
type lab struct {
	Problem
	ctx      context.Context
	fail     context.CancelCauseFunc
	simulate simulator
	cores    chan struct{}

	roughTrials, checkedTrials map[Settings]Trial

	mu   sync.Mutex
	runs int
}

func newLab(ctx context.Context, p Problem, run simulator) *lab {
	l := &lab{Problem: p, simulate: run, cores: make(chan struct{}, runtime.GOMAXPROCS(0)), roughTrials: map[Settings]Trial{}, checkedTrials: map[Settings]Trial{}}
	l.ctx, l.fail = context.WithCancelCause(ctx)
	return l
}

// rough tries settings in quick runs on the search's seeds.
func (l *lab) rough(s Settings) Trial {
	if _, tried := l.roughTrials[s]; !tried {
		l.roughTrials[s] = l.try("searching", s, s.In(l.Config).Roughly(), l.Config.Seed+searchOffset, searchSeeds)
	}
	return l.roughTrials[s]
}

// check tries settings in full on the check's seeds.
func (l *lab) check(s Settings) Trial {
	if _, tried := l.checkedTrials[s]; !tried {
		l.checkedTrials[s] = l.try("checking", s, s.In(l.Config), l.Config.Seed, checkSeeds)
	}
	return l.checkedTrials[s]
}

func (l *lab) try(stage string, s Settings, config simulate.Config, firstSeed, seeds uint64) Trial {
	trial := Trial{Settings: s}
	for i := range seeds {
		trial.Seeds = append(trial.Seeds, firstSeed+i)
	}
	trial.Results = each(trial.Seeds, func(seed uint64) simulate.Result {
		config := config
		config.Seed, config.KeepTimeline = seed, false
		return l.run(stage, config, l.Workload)
	})
	return trial
}

func (l *lab) run(stage string, config simulate.Config, jobs func(seed uint64) workload.Parts) simulate.Result {
	l.cores <- struct{}{}
	defer func() { <-l.cores }()
	if l.ctx.Err() != nil {
		return simulate.Result{}
	}
	result, err := l.simulate(l.ctx, config, jobs(config.Seed))
	if err != nil {
		l.fail(err)
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	l.runs++
	l.Progress(stage, l.runs)
	return result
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
