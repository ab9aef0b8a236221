package middlewaretest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
)

// Patience bounds each wait for something that must happen.
const Patience = time.Minute

// Load is what a sampler says of its fleet's queues and its own slots.
type Load struct{ Queued, Running, Busy float64 }

// AwaitLoad waits until a sample shows this load.
func AwaitLoad(t *testing.T, sampler *core.Sampler, want Load) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		snapshot := sampler.Sample(t.Context())
		value := func(name string) float64 {
			value, ok := snapshot.Value(name)
			assert.True(c, ok, name)
			return value
		}
		assert.Equal(c, want, Load{value("cluster.jobs.queued"), value("cluster.jobs.running"), value("instance.slots.busy")})
	}, Patience, 20*time.Millisecond)
}

// AwaitEnded waits until these are all the jobs that have ended, by "kind queue outcome".
func AwaitEnded(t *testing.T, sampler *core.Sampler, want map[string]float64) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		got := map[string]float64{}
		for _, point := range sampler.Sample(t.Context()).Points {
			if point.Name == "instance.jobs.ended" && point.Value > 0 {
				labels := map[string]string{}
				for _, label := range point.Labels {
					labels[label.Key] = label.Value
				}
				got[labels["kind"]+" "+labels["queue"]+" "+labels["outcome"]] = point.Value
			}
		}
		assert.Equal(c, want, got)
	}, Patience, 20*time.Millisecond)
}

// Receive waits for the next value.
func Receive[T any](t *testing.T, values <-chan T) T {
	t.Helper()
	select {
	case value := <-values:
		return value
	case <-time.After(Patience):
		require.FailNow(t, "nothing arrived")
		panic("unreachable")
	}
}
