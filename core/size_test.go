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
	assert.JSONEq(t, `{"instances": 16, "reason": "backlog", "steady": 5, "surge": 16, "queues": [{"queue": "mail", "queued": 100,
		"running": 14, "backlog": true, "job_seconds": 60, "job_from": "setting", "growth": 0, "left": 100}]}`, string(encoded))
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

func TestBadSizingIsRefused(t *testing.T) {
	for want, edit := range map[string]func(*core.Config){
		"Sizing.TargetWait is 0s: use how long":          func(c *core.Config) { c.Sizing.TargetWait = 0 },
		"Sizing.TargetWait is 90ns":                      func(c *core.Config) { c.Sizing.TargetWait = 90 },
		"Sizing.Startup is 2h0m0s":                       func(c *core.Config) { c.Sizing.Startup = 2 * time.Hour },
		"Sizing.Hold is -1s":                             func(c *core.Config) { c.Sizing.Hold = -time.Second },
		"Sizing.JobDuration is 5ns":                      func(c *core.Config) { c.Sizing.JobDuration = 5 },
		"Sizing.TargetUtilization is 70: use a fraction": func(c *core.Config) { c.Sizing.TargetUtilization = 70 },
		"Sizing.Max is -1":                               func(c *core.Config) { c.Sizing.Max = -1 },
		"Sizing.Slots is -1":                             func(c *core.Config) { c.Sizing.Slots = -1 },
		`for the slots of "a"`:                           func(c *core.Config) { c.Sizing.PerQueue["a"] = core.QueueSizing{Slots: -1} },
		`for the target of "a"`:                          func(c *core.Config) { c.Sizing.PerQueue["a"] = core.QueueSizing{TargetWait: 30} },
		`the fleet's queues, which "b" is not`:           func(c *core.Config) { c.Sizing.PerQueue["b"] = core.QueueSizing{} },
	} {
		config := core.Config{
			Fleet: "orders", Slots: 8, Queues: []string{"a"}, Sizing: &core.Sizing{TargetWait: time.Minute, PerQueue: map[string]core.QueueSizing{}},
		}
		edit(&config)
		_, err := core.New(config)
		assert.ErrorContains(t, err, want)
	}
}

func TestSizingFromTheEnvironment(t *testing.T) {
	config, err := core.ConfigFromEnv()
	require.NoError(t, err)
	assert.Nil(t, config.Sizing)

	for name, value := range map[string]string{
		"TARGET_WAIT": "2m", "STARTUP": "45", "JOB_DURATION": "0.25", "HOLD": "600S", "TARGET_UTILIZATION": "0.5", "MAX_INSTANCES": "20",
		"PER_QUEUE": `{"mail": {"target_wait_seconds": 30, "slots": null}, "video": {"slots": 2}}`,
	} {
		t.Setenv("SCALESIGNAL_"+name, value)
	}
	config, err = core.ConfigFromEnv()
	require.NoError(t, err)
	assert.Equal(t, &core.Sizing{
		TargetWait: 2 * time.Minute, Startup: 45 * time.Second, JobDuration: 250 * time.Millisecond, Hold: 10 * time.Minute, TargetUtilization: 0.5, Max: 20,
		PerQueue: map[string]core.QueueSizing{"mail": {TargetWait: 30 * time.Second}, "video": {Slots: 2}},
	}, config.Sizing)

	for name, values := range map[string][]string{
		"TARGET_WAIT": {"0", "soon", "NaN", "1e30"}, "TARGET_UTILIZATION": {"70", "NaN", "0,7"}, "MAX_INSTANCES": {"0", "1.5"},
		"PER_QUEUE": {`{"a": {"wait": 1}}`, `{"a": {"slots": 1.5}}`, `{"a": {"target_wait_seconds": 1e30}}`, `{} {}`, `a=1`},
	} {
		for _, value := range values {
			t.Run(name+"="+value, func(t *testing.T) {
				t.Setenv("SCALESIGNAL_"+name, value)
				_, err := core.ConfigFromEnv()
				assert.ErrorContains(t, err, "SCALESIGNAL_"+name+" is")
			})
		}
	}
}
