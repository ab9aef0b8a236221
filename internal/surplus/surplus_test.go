package surplus

import (
	"context"
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fixed is a service that does not change.
type fixed struct {
	Service
	tasks []string // of the deployment "own"
	err   error
}

func newFixed(seed, desired int, deployments ...Deployment) *fixed {
	f := &fixed{Service: Service{Deployment: "own", Desired: desired, Deployments: deployments, MinimumHealthyPercent: 100, MaximumPercent: 200}}
	for _, d := range deployments {
		for i := 0; d.ID == "own" && i < d.Running+d.Pending; i++ {
			f.tasks = append(f.tasks, fmt.Sprint("task-", seed, "-", i))
		}
	}
	return f
}

func own(running int) Deployment { return Deployment{ID: "own", Running: running} }

func (f *fixed) Describe(context.Context) (Service, error) { return f.Service, f.err }

func (f *fixed) List(_ context.Context, token string) ([]string, string, error) {
	from, _ := strconv.Atoi(token)
	if to := from + pageSize; to < len(f.tasks) {
		return f.tasks[from:to], strconv.Itoa(to), nil
	}
	return f.tasks[from:], "", nil
}

// elect returns the tasks that drain within so many looks.
func (f *fixed) elect(t *testing.T, looks int) (chosen []string) {
	for _, f.Task = range f.tasks {
		elector := Elector{Reader: f}
		var verdict Verdict
		for range looks {
			var err error
			verdict, err = elector.Look(t.Context())
			require.NoError(t, err)
		}
		if verdict.Surplus {
			chosen = append(chosen, f.Task)
		}
	}
	return chosen
}

func TestUpToAPageExactlyTheSurplusIsChosen(t *testing.T) {
	for _, running := range []int{1, 2, 6, 37, 100} {
		var earlier []string
		for desired := running + 1; desired >= 0; desired-- {
			chosen := newFixed(0, desired, own(running)).elect(t, 1)
			require.Len(t, chosen, max(running-desired, 0))
			require.Subset(t, chosen, earlier, "a further scale-in counts those that drain already")
			earlier = chosen
		}
	}
}

// No task leaves here, which is the worst case: nothing corrects a wrong sample.
func TestOfAThousandFewTooManyAreChosen(t *testing.T) {
	for seed := range 5 {
		for _, desired := range []int{999, 990, 900, 500, 100} {
			chosen, surplus := len(newFixed(seed, desired, own(1000)).elect(t, 1)), 1000-desired
			assert.LessOrEqual(t, chosen, surplus+surplus/10, "seed %d", seed)
			assert.Greater(t, chosen, surplus/3, "seed %d", seed)
		}
	}
}

func TestAReplacedDeploymentKeepsWhatTheMinimumNeeds(t *testing.T) {
	for _, c := range []struct{ minimum, newer, drain int }{{100, 0, 0}, {100, 4, 4}, {100, 10, 10}, {50, 0, 5}, {55, 2, 6}, {0, 0, 10}} {
		f := newFixed(0, 10, Deployment{ID: "new", Running: c.newer, Pending: 10 - c.newer}, own(10), Deployment{ID: "older", Running: 3})
		f.MinimumHealthyPercent = c.minimum
		assert.Empty(t, f.elect(t, 1), "the new tasks may yet crash")
		assert.Len(t, f.elect(t, 2), c.drain, "%+v", c)
	}
	assert.Empty(t, newFixed(0, 10, own(10), Deployment{ID: "old", Running: 10}).elect(t, 2))
}

func TestTasksThatAreStartingGoFirst(t *testing.T) {
	assert.Empty(t, newFixed(0, 4, Deployment{ID: "own", Running: 6, Pending: 2}).elect(t, 1))
}

func TestAnUnhealthyTaskGoesOnceItIsReplaced(t *testing.T) {
	for running, want := range map[int]int{4: 0, 5: 5} {
		f := newFixed(0, 4, own(running))
		f.Unhealthy = true
		assert.Len(t, f.elect(t, 1), want)
	}
}

func TestFailedLooksBackOffAndSpreadOut(t *testing.T) {
	f := newFixed(0, 0, own(1))
	f.err = assert.AnError
	elector, other := Elector{Reader: f, Name: "a"}, Elector{Reader: f, Name: "b"}
	for _, seconds := range []float64{15, 30, 60, 120, 240, 300, 300} {
		verdict, err := elector.Look(t.Context())
		require.ErrorIs(t, err, assert.AnError)
		assert.False(t, verdict.Surplus)
		assert.InEpsilon(t, seconds, verdict.Next.Seconds(), 0.5)
		others, _ := other.Look(t.Context())
		assert.NotEqual(t, verdict.Next, others.Next)
	}
}

func TestSettingsThatHangAreNamedWithTheirFix(t *testing.T) {
	assert.Empty(t, Service{MinimumHealthyPercent: 100, MaximumPercent: 200}.problems())
	assert.Empty(t, Service{MaximumPercent: 100}.problems())
	for fix, service := range map[string]Service{
		"set maximumPercent to 200": {MinimumHealthyPercent: 100, MaximumPercent: 150},
		"ROLLING":                   {Bakes: true},
		"DISABLED":                  {Rebalances: true},
	} {
		require.Len(t, service.problems(), 1)
		assert.Contains(t, service.problems()[0], fix)
	}
}
