package workload

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestScenariosAreOrderedAndRepeatable(t *testing.T) {
	for _, name := range Scenarios() {
		w, err := Scenario(name, 7)
		require.NoError(t, err)
		again, _ := Scenario(name, 7)
		assert.True(t, slices.Equal(w.Jobs, again.Jobs), name)
		assert.True(t, slices.IsSortedFunc(w.Jobs, func(a, b Job) int { return cmp.Compare(a.Arrival, b.Arrival) }), name)
	}
	_, err := Scenario("spike", 1)
	assert.ErrorContains(t, err, `no scenario "spike": use one of burst, jump`)
}

func TestScenariosHaveTheLoadTheyClaim(t *testing.T) {
	for name, want := range map[string]float64{"jump": 200, "steady": 40, "wave": 32, "crash": 98} {
		w, err := Scenario(name, 1)
		require.NoError(t, err)
		var work time.Duration
		for _, job := range w.Jobs {
			if job.Arrival >= w.From {
				work += job.Duration
			}
		}
		assert.InEpsilon(t, want, float64(work)/float64(w.Length-w.From), 0.03, name)
	}
}
