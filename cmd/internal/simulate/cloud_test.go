package simulate

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
)

// One worker dies and another is mute for over an hour, so the answers rest on the oldest samples.
func TestTheCloudForgetsOnlyWhatNoQueryReads(t *testing.T) {
	w := workload.NewGenerator(1).Even(90*time.Minute, time.Minute, 20)
	w.Trouble = workload.Crash
	for _, platform := range Platforms() {
		run := func(retention time.Duration) (result Result, oldest time.Duration) {
			config := DefaultConfig(platform)
			config.IntervalSeconds = 60
			s, err := newSimulation(config, w)
			require.NoError(t, err)
			s.retention = max(s.retention, retention)
			s.condition = func(p *process) condition { return condition{mute: p.number == 4 && s.clock.now() > w.From} }
			result, err = s.run(t.Context(), nil)
			require.NoError(t, err)
			for _, series := range s.cloud.Series() {
				oldest = max(oldest, s.clock.wall().Sub(series.Samples[0].Time))
			}
			return result, oldest
		}
		forgetting, oldest := run(0)
		keeping, oldestOfAll := run(w.Length + time.Hour)
		assert.Equal(t, keeping, forgetting, platform)
		assert.Less(t, oldest, 70*time.Minute, platform)
		assert.Greater(t, oldestOfAll, 90*time.Minute, platform)
	}
}
