package core_test

import (
	"cmp"
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
)

// A sizedRig has a wait target of 140 s, and a clock that moves only with pass.
type sizedRig struct {
	*rig
	store *coretest.Source
	clock *coretest.Clock
}

func newSizedRig(t *testing.T, config core.Config) sizedRig {
	r := sizedRig{store: &coretest.Source{}, clock: coretest.NewClock(time.Unix(1_800_000_000, 0))}
	config.Source, config.Now = r.store, r.clock.Now
	config.Sizing = cmp.Or(config.Sizing, &core.Sizing{TargetWait: 140 * time.Second})
	r.rig = newRig(t, config)
	r.flush()
	return r
}

func (r sizedRig) pass(duration time.Duration) {
	for range duration / (10 * time.Second) {
		r.clock.Advance(10 * time.Second)
		r.flush()
	}
}

// instances is -1 if there is no size. Size and the gauge must agree.
func (r sizedRig) instances() int {
	size, known := r.Size()
	gauge, pushed := r.sink.Gauge(core.MetricDesiredInstances)
	require.Equal(r.t, []any{float64(size.Instances), known}, []any{gauge, pushed})
	if !known {
		return -1
	}
	return size.Instances
}

func TestTheSizeIsPublishedWithItsTermsAndLoggedOnce(t *testing.T) {
	r := newSizedRig(t, core.Config{Queues: []string{"mail"}, Sizing: &core.Sizing{TargetWait: 140 * time.Second, JobDuration: time.Minute}})
	other := core.QueueDepth{Queue: "another fleet's", Queued: 9999, RunningUnknown: true}
	r.store.Set(core.QueueDepth{Queue: "mail", Running: 14}, other)
	r.pass(290 * time.Second)
	assert.Equal(t, -1, r.instances())
	r.pass(time.Minute)
	assert.Equal(t, 5, r.instances(), "14 jobs on 4 slots at 0.7")

	r.store.Set(core.QueueDepth{Queue: "mail", Running: 14, Queued: 100, OldestQueued: 5 * time.Second}, other)
	r.pass(10 * time.Second)
	size, _ := r.Size()
	encoded, err := json.Marshal(size)
	require.NoError(t, err)
	assert.Contains(t, string(encoded), `{"instances":16,"reason":"backlog","steady":5,"surge":16,"queues":[{"queue":"mail","queued":100,`)
	pushed, _ := r.sink.Latest()
	assert.True(t, pushed.Backlog)
	assert.Equal(t, []string{"INFO size_changed", "INFO size_changed"}, r.log.events())
	assert.Contains(t, r.log.text(), "instances=16 reason=backlog steady=5 surge=16")
}

func TestThereIsNoSizeWithoutAFreshRead(t *testing.T) {
	r := newSizedRig(t, core.Config{})
	r.store.Set(core.QueueDepth{Queue: "a", Running: 1})
	r.pass(5 * time.Minute)
	require.Equal(t, 1, r.instances())

	r.store.Fail(errBoom)
	r.pass(time.Minute)
	assert.Equal(t, -1, r.instances())
	r.store.Fail(nil)
	r.pass(10 * time.Second)
	assert.Equal(t, 1, r.instances(), "a minute is bridged")

	r.clock.Advance(31 * time.Second)
	_, known := r.Size()
	assert.False(t, known, "nothing has read for three intervals")
	r.flush()
	require.NoError(t, r.Shutdown(t.Context()))
	assert.Equal(t, -1, r.instances())
}

func TestASourceThatCannotCountRunningJobsGivesNoSize(t *testing.T) {
	r := newSizedRig(t, core.Config{})
	r.store.Set(core.QueueDepth{Queue: "a", Queued: 500, RunningUnknown: true})
	r.pass(10 * time.Minute)
	assert.Equal(t, -1, r.instances())
	assert.Equal(t, 500.0, r.pushed()[core.MetricQueued])
	assert.Equal(t, []string{"ERROR size_unknown"}, r.log.events())
	assert.Contains(t, r.log.text(), "processing key")
}

func TestSizingWithoutASourcePublishesNothing(t *testing.T) {
	r := newRig(t, core.Config{Sizing: &core.Sizing{TargetWait: time.Minute}})
	assert.NotContains(t, r.flush(), core.MetricDesiredInstances)
	_, known := r.Size()
	assert.False(t, known)
}

func TestAWorkersOwnJobsTellTheirLength(t *testing.T) {
	r := newSizedRig(t, core.Config{})
	r.store.Set(core.QueueDepth{Queue: "a", Running: 1}, core.QueueDepth{Queue: "b", Running: 1})
	for queue, duration := range map[string]time.Duration{"a": time.Second, "b": 3 * time.Second} {
		run := r.worker.Begin(core.Job{Queue: queue})
		r.clock.Advance(duration)
		run.End(core.OutcomeFailed)
	}
	r.pass(5 * time.Minute)
	size, _ := r.Size()
	assert.Equal(t, []core.QueueSize{
		{Queue: "a", Running: 1, JobSeconds: 1, JobFrom: "worker"}, {Queue: "b", Running: 1, JobSeconds: 3, JobFrom: "worker"},
	}, size.Queues)
}

func TestALeaseKeepsTheLastInstance(t *testing.T) {
	r := newSizedRig(t, core.Config{})
	release := r.worker.HoldLease()
	r.pass(time.Hour)
	assert.Equal(t, 1, r.instances())
	release()
	r.pass(290 * time.Second)
	assert.Equal(t, 1, r.instances())
	r.pass(10 * time.Second)
	assert.Equal(t, 0, r.instances())
}

func TestAMeterProviderAloneGetsTheSizeAtItsOwnPace(t *testing.T) {
	reader, clock := sdkmetric.NewManualReader(), coretest.NewClock(time.Now())
	_, err := core.New(core.Config{
		Fleet: "orders", Watcher: true, Slots: 10, Source: storeOf(core.QueueDepth{Queue: "a", Running: 70}), Now: clock.Now,
		Sizing: &core.Sizing{TargetWait: time.Minute}, MeterProvider: sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)),
	})
	require.NoError(t, err)
	var collected metricdata.ResourceMetrics
	for _, seconds := range []time.Duration{0, 60, 1, 59, 13, 60, 60, 47} {
		clock.Advance(seconds * time.Second)
		require.NoError(t, reader.Collect(t.Context(), &collected))
	}
	metrics := collected.ScopeMetrics[0].Metrics
	i := slices.IndexFunc(metrics, func(m metricdata.Metrics) bool { return m.Name == "scalesignal.cluster.instances.desired" })
	require.NotEqual(t, -1, i)
	assert.Equal(t, 10.0, metrics[i].Data.(metricdata.Gauge[float64]).DataPoints[0].Value)
}
