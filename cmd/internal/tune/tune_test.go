package tune

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
)

// formula stands in for the simulator: a fleet in which each safer setting waits less and costs more.
func formula(_ context.Context, c simulate.Config, _ workload.Parts) (simulate.Result, error) {
	fleet := float64(c.MinInstances) + min(10, float64(c.MaxInstances-c.MinInstances))
	return simulate.Result{
		P95WaitSeconds:  c.TargetWaitSeconds*100/(fleet*fleet) + float64(c.Seed%3)/10,
		InstanceMinutes: 60 * (fleet + float64(c.MinInstances) + 2000/c.TargetWaitSeconds),
		Minutes:         60,
	}, nil
}

func newProblem(goal float64) Problem {
	return Problem{
		Config: simulate.DefaultConfig(simulate.ECS), Goal: goal,
		Workload: func(uint64) workload.Parts { return workload.Parts{} },
		Progress: func(string, int) {},
	}
}

func mustTune(t *testing.T, p Problem, run simulator) Outcome {
	t.Helper()
	outcome, err := newLab(t.Context(), p, run).tune()
	require.NoError(t, err)
	return outcome
}

func TestTheSearchComesCloseToAFullGridInFewRuns(t *testing.T) {
	for _, goal := range []float64{2, 10, 30, 100, 300} {
		p, cheapest := newProblem(goal), math.Inf(1)
		for target := 100.0; target <= 2*max(goal, 100); target++ {
			for minimum := 1; minimum <= 100; minimum++ {
				config := Settings{target, minimum}.In(p.Config)
				config.Seed = 2 // the worst
				if r, _ := formula(t.Context(), config, workload.Parts{}); r.P95WaitSeconds <= goal {
					cheapest = min(cheapest, r.InstanceMinutes)
				}
			}
		}
		outcome := mustTune(t, p, formula)
		assert.True(t, outcome.Met, goal)
		assert.LessOrEqual(t, outcome.Choice.Wait(), goal)
		assert.InEpsilon(t, cheapest, outcome.Choice.Cost(), 0.1, goal)
		assert.Less(t, outcome.Runs, 80, goal)
	}
}

func TestTheCheckRunsInFullOnSeedsThatTheSearchDidNotUse(t *testing.T) {
	p := newProblem(30)
	p.Config.Seed = 7
	outcome := mustTune(t, p, func(ctx context.Context, c simulate.Config, w workload.Parts) (simulate.Result, error) {
		assert.Equal(t, c.Rough, c.Seed > 10)
		return formula(ctx, c, w)
	})
	assert.Equal(t, []uint64{7, 8, 9, 10}, outcome.Choice.Seeds)
}

func TestAFailedCheckGoesOnToTheNextCandidate(t *testing.T) {
	for name, worse := range map[string]func(simulate.Config, float64) float64{
		"by a third": func(_ simulate.Config, wait float64) float64 { return wait * 4 / 3 },
		"in a way that rough runs never show": func(c simulate.Config, wait float64) float64 {
			return wait + 100*float64(max(40-c.MinInstances, 0))
		},
	} {
		outcome := mustTune(t, newProblem(30), func(ctx context.Context, c simulate.Config, w workload.Parts) (simulate.Result, error) {
			r, err := formula(ctx, c, w)
			if c.Seed == checkSeeds { // the last to be checked
				r.P95WaitSeconds = worse(c, r.P95WaitSeconds)
			}
			return r, err
		})
		assert.True(t, outcome.Met, name)
		assert.NotEmpty(t, outcome.Rejected, name)
		assert.Len(t, outcome.Choice.Results, checkSeeds, name)
		assert.LessOrEqual(t, outcome.Choice.Wait(), 30.0, name)
		assert.Less(t, outcome.Choice.MinInstances, 60, name)
	}
}

func TestAGoalThatOnlyRoughRunsMeetIsMissed(t *testing.T) {
	outcome := mustTune(t, newProblem(30), func(ctx context.Context, c simulate.Config, w workload.Parts) (simulate.Result, error) {
		r, err := formula(ctx, c, w)
		if !c.Rough {
			r.P95WaitSeconds += 40
		}
		return r, err
	})
	assert.False(t, outcome.Met)
	assert.InDelta(t, 42, outcome.Choice.Wait(), 2)
}

func TestALongerTargetThatSavesNothingIsNotChosen(t *testing.T) {
	outcome := mustTune(t, newProblem(300), func(context.Context, simulate.Config, workload.Parts) (simulate.Result, error) {
		return simulate.Result{InstanceMinutes: 600, Minutes: 60}, nil
	})
	assert.Equal(t, Settings{TargetWaitSeconds: 100, MinInstances: 1}, outcome.Choice.Settings)
}

func TestTheTargetsDrawNoWarningFromTheModules(t *testing.T) {
	for platform, shortest := range map[simulate.Platform]float64{simulate.ECS: 100, simulate.CloudRun: 100, simulate.ContainerApps: 120} {
		all := Problem{Config: simulate.DefaultConfig(platform), Goal: 86400}.targets()
		assert.InDelta(t, shortest, slices.Min(all), 0)
		assert.LessOrEqual(t, slices.Max(all), 86400.0)
	}
}

func TestGivenSettingsAreFixed(t *testing.T) {
	for _, keepTarget := range []bool{true, false} {
		p := newProblem(100)
		p.KeepTarget, p.KeepMinimum = keepTarget, !keepTarget
		p.Config.TargetWaitSeconds, p.Config.MinInstances, p.Config.TargetUtilization, p.Config.HoldSeconds = 233, 3, 0.55, 77
		outcome := mustTune(t, p, func(ctx context.Context, c simulate.Config, w workload.Parts) (simulate.Result, error) {
			assert.Equal(t, []float64{0.55, 77}, []float64{c.TargetUtilization, float64(c.HoldSeconds)})
			return formula(ctx, c, w)
		})
		assert.True(t, outcome.Met)
		assert.Equal(t, keepTarget, outcome.Choice.TargetWaitSeconds == 233)
		assert.Equal(t, !keepTarget, outcome.Choice.MinInstances == 3)
	}
}

func TestTheOutcomeIsTheSameOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	one := mustTune(t, newProblem(10), formula)
	runtime.GOMAXPROCS(16)
	assert.Equal(t, one, mustTune(t, newProblem(10), formula))
}

func TestAnErrorEndsTheSearch(t *testing.T) {
	broken := errors.New("no such queue")
	for _, fails := range []func(simulate.Config) bool{
		func(simulate.Config) bool { return true },
		func(c simulate.Config) bool { return c.MinInstances > 1 },
		func(c simulate.Config) bool { return !c.Rough },
	} {
		_, err := newLab(t.Context(), newProblem(30), func(ctx context.Context, c simulate.Config, w workload.Parts) (simulate.Result, error) {
			if fails(c) {
				return simulate.Result{}, broken
			}
			return formula(ctx, c, w)
		}).tune()
		assert.ErrorIs(t, err, broken)
	}
}
