package prometheus_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/scrape"
)

// mature is an age by which any sampler gives a size.
const mature = 15 * time.Minute

// agedSampler has a wait target, and has read its source for some time. Its clock then stands still.
func agedSampler(t *testing.T, age time.Duration, config core.Config) *core.Sampler {
	t.Helper()
	now := time.Now()
	config.Interval, config.Now = 10*time.Second, func() time.Time { return now }
	config.Sizing, config.Logger = &core.Sizing{TargetWait: 140 * time.Second}, slog.New(slog.DiscardHandler)
	sampler, err := core.New(config)
	require.NoError(t, err)
	for range age / config.Interval {
		now = now.Add(config.Interval)
		sampler.Sample(t.Context())
	}
	return sampler
}

func startSizing(t *testing.T, fleet string, source core.Source, age time.Duration) *httptest.Server {
	t.Helper()
	sampler := agedSampler(t, age, core.Config{Fleet: fleet, Watcher: true, Slots: 8, Source: source})
	handler, err := scrape.New(sampler, scrape.Config{Token: token})
	require.NoError(t, err)
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.Close()
		assert.NoError(t, sampler.Shutdown(context.Background()))
	})
	return server
}

func TestTheSizeHasNoValueUnlessItIsKnown(t *testing.T) {
	t.Parallel()
	busy := store(core.QueueDepth{Running: 55}) // which fill seven workers of 8 slots
	servers := []*httptest.Server{
		startSizing(t, manualFleet, busy, mature), startSizing(t, manualFleet, busy, mature), startSizing(t, manualFleet, busy, 0),
		startSizing(t, "idle", store(core.QueueDepth{}), mature),
		startSizing(t, "young", busy, 0),
		startSizing(t, "uncounted", store(core.QueueDepth{Queued: 12, RunningUnknown: true}), mature),
	}
	prometheus, size := startPrometheus(t, servers...), sizeQuery(t)
	// So that "no value" cannot mean "not scraped yet".
	prometheus.await(t, "sum(scalesignal_cluster_store_readable)", float64(len(servers)))

	prometheus.await(t, size, 7)
	prometheus.await(t, replace(t, size, manualFleet, "idle"), 0)
	prometheus.await(t, replace(t, size, manualFleet, "young"))
	prometheus.await(t, replace(t, size, manualFleet, "uncounted"))

	busy.Fail(errors.New("connection refused"))
	prometheus.await(t, size)
	busy.Fail(nil)
	prometheus.await(t, size, 7)
}
