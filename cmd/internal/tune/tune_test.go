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
func formula(_ context.Context, c simulate.Config, _ workload.Workload) (simulate.Result, error) {
	fleet := float64(c.MinInstances) + min(10/c.TargetUtilization, float64(c.MaxInstances-c.MinInstances))
	return simulate.Result{
		P95WaitSeconds:  (c.TargetWaitSeconds+6000/float64(c.HoldSeconds))*100/(fleet*fleet) + float64(c.Seed%3)/10,
		InstanceMinutes: 60 * (fleet + float64(c.MinInstances) + 200/c.TargetWaitSeconds + float64(c.HoldSeconds)/600),
		Minutes:         60,
	}, nil
}

func newProblem(goal float64, fixed ...string) Problem {
	return Problem{
		Config: simulate.DefaultConfig(simulate.ECS), Goal: goal,
		Fixed:    func(flag string) bool { return slices.Contains(fixed, flag) },
		Workload: func(uint64) workload.Workload { return workload.Workload{} },
		Progress: func(string, int) {},
	}
}

func mustTune(t *testing.T, p Problem, run simulator) Outcome {
	t.Helper()
	outcome, err := newTuner(t.Context(), p, run).tune()
	require.NoError(t, err)
	return outcome
}

func TestTheSearchComesCloseToAFullGridInFewRuns(t *testing.T) {
	for _, goal := range []float64{2, 10, 30, 100, 300} {
		p := newProblem(goal)
		space, cheapest, grid := newSpace(p), math.Inf(1), 0
		for _, target := range space.targets {
			for _, utilization := range space.utilizations {
				for _, hold := range space.holds {
					for minimum := space.fewest; minimum <= space.most; minimum++ {
						config := Settings{target, utilization, hold, minimum}.In(p.Config)
						config.Seed = 2 // the worst
						if r, _ := formula(t.Context(), config, workload.Workload{}); r.P95WaitSeconds <= goal {
							cheapest = min(cheapest, r.InstanceMinutes)
						}
						grid++
					}
				}
			}
		}
		outcome := mustTune(t, p, formula)
		assert.True(t, outcome.Met, goal)
		assert.LessOrEqual(t, outcome.Choice.Wait(), goal)
		assert.InEpsilon(t, cheapest, outcome.Choice.Cost(), 0.1, goal)
		assert.Less(t, outcome.Runs, grid/100, goal)
	}
}

func TestTheCheckRunsInFullOnSeedsThatTheSearchDidNotUse(t *testing.T) {
	p := newProblem(30)
	p.Config.Seed = 7
	outcome := mustTune(t, p, func(ctx context.Context, c simulate.Config, w workload.Workload) (simulate.Result, error) {
		assert.Equal(t, c.Rough, c.Seed > 11)
		return formula(ctx, c, w)
	})
	assert.Equal(t, []uint64{7, 8, 9, 10, 11}, outcome.Choice.Seeds)
}

func TestAFailedCheckGoesOnToTheNextCandidate(t *testing.T) {
	for name, worse := range map[string]func(simulate.Config, float64) float64{
		"by a third": func(_ simulate.Config, wait float64) float64 { return wait * 4 / 3 },
		"in a way that rough runs never show": func(c simulate.Config, wait float64) float64 {
			return wait + 100*float64(max(40-c.MinInstances, 0))
		},
	} {
		outcome := mustTune(t, newProblem(30), func(ctx context.Context, c simulate.Config, w workload.Workload) (simulate.Result, error) {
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
	outcome := mustTune(t, newProblem(30), func(ctx context.Context, c simulate.Config, w workload.Workload) (simulate.Result, error) {
		r, err := formula(ctx, c, w)
		if !c.Rough {
			r.P95WaitSeconds += 40
		}
		return r, err
	})
	assert.False(t, outcome.Met)
	assert.InDelta(t, 42, outcome.Choice.Wait(), 2)
}

func TestAHigherMinimumThatCostsLessIsFound(t *testing.T) {
	outcome := mustTune(t, newProblem(30), func(_ context.Context, c simulate.Config, _ workload.Workload) (simulate.Result, error) {
		fleet := c.MinInstances
		if fleet < 20 {
			fleet += 30 // a surge
		}
		return simulate.Result{InstanceMinutes: float64(60 * fleet), Minutes: 60}, nil
	})
	// The other settings change nothing, and so stay at their usual values.
	assert.Equal(t, Settings{TargetWaitSeconds: 100, TargetUtilization: 0.7, HoldSeconds: 300, MinInstances: 20}, outcome.Choice.Settings)
}

func TestTheTargetsDrawNoWarningFromTheModules(t *testing.T) {
	for platform, shortest := range map[simulate.Platform]float64{simulate.ECS: 100, simulate.CloudRun: 100, simulate.ContainerApps: 120} {
		all := targets(simulate.DefaultConfig(platform), 86400)
		assert.InDelta(t, shortest, slices.Min(all), 0)
		assert.LessOrEqual(t, slices.Max(all), 86400.0)
	}
}

func TestGivenSettingsAreFixed(t *testing.T) {
	given := Settings{TargetWaitSeconds: 133, TargetUtilization: 0.55, HoldSeconds: 77, MinInstances: 3}
	for flag, value := range map[string]func(Settings) any{
		"target-wait-seconds": func(s Settings) any { return s.TargetWaitSeconds },
		"target-utilization":  func(s Settings) any { return s.TargetUtilization },
		"hold-seconds":        func(s Settings) any { return s.HoldSeconds },
		"min-instances":       func(s Settings) any { return s.MinInstances },
	} {
		p := newProblem(30, flag)
		p.Config = given.In(p.Config)
		outcome := mustTune(t, p, formula)
		assert.True(t, outcome.Met, flag)
		for _, trial := range append(outcome.Tried, outcome.Choice) {
			assert.Equal(t, value(given), value(trial.Settings), flag)
		}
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
		func(c simulate.Config) bool { return c.TargetUtilization == 1 },
		func(c simulate.Config) bool { return !c.Rough },
	} {
		_, err := newTuner(t.Context(), newProblem(30), func(ctx context.Context, c simulate.Config, w workload.Workload) (simulate.Result, error) {
			if fails(c) {
				return simulate.Result{}, broken
			}
			return formula(ctx, c, w)
		}).tune()
		assert.ErrorIs(t, err, broken)
	}
}
