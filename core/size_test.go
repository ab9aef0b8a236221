package core_test

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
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
	r.store.Set(core.QueueDepth{Queue: "mail", Running: 12}, other)
	r.pass(290 * time.Second)
	assert.Equal(t, -1, r.instances())
	r.pass(time.Minute)
	assert.Equal(t, 3, r.instances(), "12 jobs on 4 slots")

	r.store.Set(core.QueueDepth{Queue: "mail", Running: 12, Queued: 100, OldestQueued: 5 * time.Second}, other)
	r.pass(10 * time.Second)
	size, _ := r.Size()
	encoded, err := json.Marshal(size)
	require.NoError(t, err)
	assert.JSONEq(t, `{
		"instances": 18, "reason": "backlog", "steady": 3, "surge": 17.0886, "startup": {"value": 60, "from": "setting"}, "warnings": [],
		"queues": [{
			"queue": "mail", "queued": 100, "running": 12, "backlog": true, "wait_seconds": 5, "target_seconds": 140,
			"job_seconds": 60, "job_from": "setting", "slots": {"value": 4, "from": "worker"},
			"arrivals": {"value": 3.5333, "from": "guess"}, "throughput": {"value": 0.2, "from": "guess"},
			"forecast": {"value": 0, "from": "unknown"}, "growth": 3.3333, "left": 84
		}]
	}`, string(encoded))
	pushed, _ := r.sink.Latest()
	assert.True(t, pushed.Backlog)
	assert.False(t, pushed.Urgent, "one worker's change would pass for the whole fleet's")
	assert.Equal(t, []string{"INFO size_changed", "INFO size_changed"}, r.log.events())
	assert.Contains(t, r.log.text(), "instances=18 reason=backlog steady=3")
}

func TestAWatchersChangeOfSizeIsUrgentAndLatenessIsPublished(t *testing.T) {
	r := newSizedRig(t, core.Config{Watcher: true})
	r.store.Set(core.QueueDepth{Queue: "a", Running: 2})
	r.pass(5 * time.Minute)
	urgent := func() bool {
		pushed, _ := r.sink.Latest()
		return pushed.Urgent
	}
	assert.True(t, urgent())
	r.pass(10 * time.Second)
	assert.False(t, urgent())
	assert.Subset(t, r.pushed(), map[string]float64{core.MetricOverdue: 0, core.MetricBottleneck: 0})

	r.store.Set(core.QueueDepth{Queue: "a", Running: 2, Queued: 9, OldestQueued: 200 * time.Second})
	r.pass(10 * time.Second)
	assert.Equal(t, 60.0, r.pushed()[core.MetricOverdue])
}

func TestBesideAWatcherAWorkerPublishesNoSize(t *testing.T) {
	for _, watcher := range []bool{false, true} {
		r := newSizedRig(t, core.Config{Watcher: watcher, Sizing: &core.Sizing{TargetWait: time.Hour, WatcherOnly: true}})
		r.store.Set(core.QueueDepth{Queue: "a", Running: 1})
		r.pass(10 * time.Minute)
		assert.Equal(t, watcher, r.instances() == 1)
		assert.Equal(t, 1.0, r.pushed()[core.MetricRunning])
	}
}

func TestAContradictedSettingIsLoggedOnceWithBothValues(t *testing.T) {
	r := newSizedRig(t, core.Config{Watcher: true, Slots: 8})
	r.store.Set(core.QueueDepth{Queue: "a", Running: 3, Workers: 2, WorkersKnown: true, Slots: 10})
	r.pass(time.Hour)
	assert.Equal(t, []string{"INFO size_changed", "WARN setting_contradicted"}, slices.Compact(r.log.events())[:2])
	assert.Equal(t, 1, strings.Count(r.log.text(), "slots_per_instance is 8, but an instance runs 5 jobs at once"))
	size, _ := r.Size()
	require.Len(t, size.Warnings, 1)
	assert.Equal(t, core.Estimate{Value: 5, From: "store"}, size.Queues[0].Slots)
}

func TestAWorkerFindsItsOwnSlotsUnlessItIsDraining(t *testing.T) {
	for draining, slots := range map[bool]float64{false: 2, true: 4} {
		r := newSizedRig(t, core.Config{})
		r.pass(10 * time.Minute)
		r.worker.SetDraining(draining)
		r.worker.Begin(core.Job{})
		r.worker.Begin(core.Job{})
		for ended := range int64(6) {
			r.store.Set(core.QueueDepth{Queue: "a", Queued: 900 - ended, Running: 40, OldestQueued: time.Minute, Ended: ended, EndedKnown: true})
			r.pass(10 * time.Second)
		}
		size, _ := r.Size()
		assert.Equal(t, core.Estimate{Value: slots, From: "worker"}, size.Queues[0].Slots)
	}
}

// waitInDo fills the rig's four slots, and has so many more jobs wait for one.
func (r sizedRig) waitInDo(jobs int) {
	var group sync.WaitGroup
	r.t.Cleanup(group.Wait)
	for range 4 + jobs {
		group.Go(func() {
			_ = r.worker.Do(r.t.Context(), core.Job{Queue: "a"}, func(ctx context.Context) error {
				<-ctx.Done()
				return nil
			})
		})
	}
	synctest.Wait()
}

func TestJobsThatWaitInAWorkerCountIfTheStoreShowsThemClaimed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newSizedRig(t, core.Config{Sizing: &core.Sizing{TargetWait: 140 * time.Second, JobDuration: time.Hour}})
		r.store.Set(core.QueueDepth{Queue: "a", Running: 1})
		r.pass(10 * time.Minute)
		r.waitInDo(96)
		r.store.Set(core.QueueDepth{Queue: "a", Running: 100})
		r.pass(30 * time.Second)
		assert.Equal(t, 25, r.instances())
	})
}

func TestJobsThatOnlyAWorkerKnowsOfGiveNoSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newSizedRig(t, core.Config{})
		r.waitInDo(96)
		r.pass(10 * time.Minute)
		assert.Equal(t, -1, r.instances())
		assert.Equal(t, []string{"ERROR size_unknown"}, r.log.events())
		assert.Contains(t, r.log.text(), `use policy = \"demand\"`)
	})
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
	require.Len(t, size.Queues, 2)
	for i, seconds := range []float64{1, 3} {
		assert.Equal(t, []any{seconds, "worker"}, []any{size.Queues[i].JobSeconds, size.Queues[i].JobFrom})
	}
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
		Sizing: &core.Sizing{TargetWait: 3 * time.Minute}, MeterProvider: sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)),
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
	assert.Equal(t, 7.0, metrics[i].Data.(metricdata.Gauge[float64]).DataPoints[0].Value)
}
