package clouds_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/clouds"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

// sendSizes pushes a different size on each of three minutes' ticks, and returns the ticks whose size was stored.
func sendSizes(t *testing.T, kind clouds.Kind, backlog func(tick int) bool, fault func(tick int) sinktest.Fault) (stored []float64) {
	start := time.Unix(1_800_000_001, 0)
	clock := coretest.NewClock(start)
	cloud := kind.Start(sinktest.Config{Now: clock.Now, InMemory: true})
	defer cloud.Close()
	sink, err := cloud.NewSink()
	require.NoError(t, err)
	if closer, ok := sink.(interface{ Close() error }); ok {
		defer closer.Close()
	}
	for tick := range 18 {
		cloud.SetFault(fault(tick))
		err := sink.Push(t.Context(), core.Snapshot{
			Fleet: fleetName, Instance: "a", Start: start, Time: clock.Now(), Interval: 10 * time.Second, Backlog: backlog(tick),
			Points: []core.Point{{Name: core.MetricDesiredInstances, Kind: core.Gauge, Statistic: core.Maximum, Value: float64(tick)}},
		})
		require.Equal(t, fault(tick) != sinktest.NoFault, err != nil, "tick %d: %v", tick, err)
		clock.Advance(10 * time.Second)
	}
	for _, sample := range cloud.Select(fleetName, core.MetricDesiredInstances, start.Add(-time.Minute), clock.Now(), clock.Now())[0].Samples {
		assert.Equal(t, start.Add(time.Duration(sample.Value)*10*time.Second).UTC(), sample.Time, "it keeps its second")
		stored = append(stored, sample.Value)
	}
	return stored
}

func TestTheSizeGoesEachMinuteInABacklogAndOnceAfter(t *testing.T) {
	for _, kind := range clouds.All() {
		stored := sendSizes(t, kind, func(tick int) bool { return tick == 8 || tick == 9 }, func(int) sinktest.Fault { return sinktest.NoFault })
		assert.Equal(t, []float64{0, 6, 8, 9, 10, 12}, stored, kind.Name)
	}
}

func TestOnlyACloudThatKeepsInstancesApartGetsALateSize(t *testing.T) {
	for _, kind := range clouds.All() {
		stored := sendSizes(t, kind, func(int) bool { return false }, func(tick int) sinktest.Fault {
			return map[int]sinktest.Fault{6: sinktest.Throttle}[tick]
		})
		want := map[string][]float64{"cloudwatch": {0, 12}, "gcm": {0, 7, 12}, "azure": {0, 7, 12}}
		assert.Equal(t, want[kind.Name], stored, kind.Name)
	}
}
