package replay

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/recording"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
	"github.com/scalesignal/scalesignal/core"
)

// recorded runs a draw, and returns its result and the recording of its measured part.
func recorded(t *testing.T, seed uint64, store simulate.Store) (simulate.Config, simulate.Result, io.Reader) {
	w, err := workload.Scenario("random", seed)
	require.NoError(t, err)
	config := simulate.DefaultConfig(simulate.ECS)
	config.Adopt(w, func(string) bool { return false })
	config.Seed, config.Store, config.Watcher, config.TargetWaitSeconds = seed, store, true, float64(config.StartupSeconds+80)
	config.SlotsPerInstance = config.TrueSlots

	file, recorder := bytes.NewBufferString(header), config
	recorder.OnRead = func(since time.Duration, depths []core.QueueDepth) {
		if since > -10*time.Second {
			assert.NoError(t, json.NewEncoder(file).Encode(recording.NewRead(nine.Add(since), 10*time.Second, depths, nil)))
		}
	}
	result, err := simulate.Run(t.Context(), recorder, w, nil)
	require.NoError(t, err)
	return config, result, file
}

// replayErrors returns how far each of 20 replays is from its run: the bill as a share of the run's, and the p95 wait as a
// share of the target. Both are sorted. The replay was developed on other draws.
func replayErrors(t *testing.T, store simulate.Store) (bills, waits []float64) {
	for seed := uint64(101); seed <= 120; seed++ {
		config, ran, file := recorded(t, seed, store)
		r, err := Load(file, 0, func(time.Duration) {})
		require.NoError(t, err)
		replayed := run(t, config, r)
		bills = append(bills, math.Abs(replayed.InstanceMinutes/ran.InstanceMinutes-1))
		waits = append(waits, math.Abs(replayed.P95WaitSeconds-ran.P95WaitSeconds)/config.TargetWaitSeconds)
		if !store.NoEnded {
			assert.InDelta(t, ran.P95WaitSeconds, *r.Ran.P95WaitSeconds, config.TargetWaitSeconds/10, "the fleet that ran, on seed %d", seed)
		}
	}
	slices.Sort(bills)
	slices.Sort(waits)
	t.Logf("\nbills %.2f\nwaits %.2f", bills, waits)
	return bills, waits
}

func TestAReplayIsFaithful(t *testing.T) {
	mean := func(values []float64) (mean float64) {
		for _, value := range values {
			mean += value / float64(len(values))
		}
		return mean
	}
	bills, waits := replayErrors(t, simulate.Store{TellsWorkers: true, TellsSlots: true})
	assert.LessOrEqual(t, mean(bills), 0.15)
	assert.LessOrEqual(t, mean(waits), 0.25)
}

// The sizer then guesses at lengths too, so a small difference can send a run far another way. The worst wait is not held.
func TestWithoutEndedJobsMostReplaysAreFaithful(t *testing.T) {
	bills, waits := replayErrors(t, simulate.Store{NoEnded: true})
	assert.LessOrEqual(t, bills[len(bills)/2], 0.15)
	assert.LessOrEqual(t, slices.Max(bills), 0.25)
	assert.LessOrEqual(t, waits[len(waits)/2], 0.25)
}
