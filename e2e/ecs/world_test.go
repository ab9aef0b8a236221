package ecs

import (
	"context"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy/metricmath"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
	"github.com/scalesignal/scalesignal/scaling"
	"github.com/scalesignal/scalesignal/sink/cloudwatch"
	"github.com/scalesignal/scalesignal/sink/cloudwatch/cloudwatchtest"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

var job = core.Job{Kind: "email", Queue: "default"}

// A world is real samplers, configured by a plan's environment, whose real sinks push into a fake CloudWatch.
type world struct {
	*coretest.Fleet
	t             *testing.T
	plan          planned
	config        core.Config
	watcherConfig core.Config
	tasks         int // that ECS runs
	// fastMetrics gives the service 20-second metrics, and ECS's own count of its tasks.
	fastMetrics bool
	cloud       *cloudwatchtest.Server
	all         []*coretest.Instance // also those that have left
}

func inWorld(t *testing.T, plan planned, test func(*world)) {
	config := configFrom(t, plan.environment)
	watcherConfig := config
	watcherConfig.Slots = 0
	if plan.watcherEnvironment != nil {
		watcherConfig = configFrom(t, plan.watcherEnvironment)
	}
	watcherConfig.Watcher = true
	synctest.Test(t, func(t *testing.T) {
		fleet := coretest.NewFleet(time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC))
		cloud := cloudwatchtest.NewServer(sinktest.Config{Now: fleet.Clock.Now, InMemory: true})
		defer cloud.Close()
		test(&world{Fleet: fleet, t: t, plan: plan, config: config, watcherConfig: watcherConfig, cloud: cloud})
	})
}

func configFrom(t *testing.T, environment map[string]string) core.Config {
	setEnvironment(t, environment)
	config, err := core.ConfigFromEnv()
	require.NoError(t, err)
	config.Logger = slog.New(slog.DiscardHandler)
	return config
}

// setEnvironment leaves no other variable of AWS's or of ours.
func setEnvironment(t *testing.T, environment map[string]string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "SCALESIGNAL_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range environment {
		t.Setenv(name, value)
	}
}

func (w *world) add(adjust func(*core.Config)) *coretest.Instance {
	sink, err := cloudwatch.New(w.cloud.AWSConfig(), cloudwatch.Config{Namespace: w.plan.environment["SCALESIGNAL_CLOUDWATCH_NAMESPACE"]})
	require.NoError(w.t, err)
	config := w.config
	adjust(&config)
	config.Sinks = []core.Sink{sink}
	instance, err := w.Add(config)
	require.NoError(w.t, err)
	w.all = append(w.all, instance)
	return instance
}

func (w *world) watcher() *coretest.Instance {
	return w.add(func(c *core.Config) { *c = w.watcherConfig })
}

// workers adds one for each number of jobs. Jobs beyond its slots wait.
func (w *world) workers(jobs ...int) (added []*coretest.Instance) {
	for _, count := range jobs {
		added = append(added, w.give(w.add(func(*core.Config) {}), count))
	}
	return added
}

func (w *world) give(instance *coretest.Instance, jobs int) *coretest.Instance {
	for range jobs {
		go func() {
			_ = instance.Worker().Do(w.t.Context(), job, func(ctx context.Context) error { <-ctx.Done(); return nil })
		}()
	}
	synctest.Wait()
	return instance
}

func (w *world) finishJobs(instance *coretest.Instance, count int) {
	for range count {
		require.NoError(w.t, instance.Worker().Do(w.t.Context(), job, func(context.Context) error { return nil }))
	}
}

func (w *world) store(queued, running int64, oldest time.Duration) {
	w.Source.Set(core.QueueDepth{Queue: "default", Queued: queued, Running: running, OldestQueued: oldest})
}

// run ignores failed pushes, which some situations are about. The reference shows up any others.
func (w *world) run(duration time.Duration) {
	for range duration / w.config.Interval {
		_ = w.Tick(w.t.Context())
		w.Clock.Advance(w.config.Interval)
	}
}

func (w *world) reference() scaling.Reading {
	var snapshots []core.Snapshot
	for _, instance := range w.all {
		if snapshot, ok := instance.Sink.Latest(); ok {
			snapshots = append(snapshots, snapshot)
		}
	}
	return scaling.Combine(w.config.Fleet, w.Clock.Now(), snapshots)
}

func (w *world) eval(q query) metricmath.Point { return evaluate(w.t, q, w.read) }

// read covers the period that has just ended.
func (w *world) read(m metric) (float64, bool) {
	switch samples := assert.ObjectsAreEqual(w.plan.taskSamples(), m); {
	case samples && w.fastMetrics:
		return float64(3 * w.tasks), w.tasks > 0
	case samples:
		return float64(w.tasks), w.tasks > 0
	case assert.ObjectsAreEqual(w.plan.liveTasks(), m) && w.fastMetrics:
		return float64(w.tasks), true
	}
	return w.cloud.Statistic(cloudwatchtest.Query{
		Namespace: m.namespace, Name: m.name, Dimensions: m.dimensions, Statistic: m.statistic,
		Start: w.Clock.Now().Add(-m.period), Period: m.period,
	})
}

// taskSamples is what ECS itself publishes: a sample a minute from each running task.
func (p planned) taskSamples() metric {
	return metric{"AWS/ECS", "CPUUtilization", "SampleCount", map[string]string{"ClusterName": "main", "ServiceName": p.service}, time.Minute}
}

func (p planned) liveTasks() metric {
	m := p.taskSamples()
	m.name, m.statistic = "LiveTaskCount", "Average"
	return m
}

// evaluate fails if the answer rests on a rule that AWS does not document.
func evaluate(t *testing.T, q query, read func(metric) (float64, bool)) metricmath.Point {
	require.Len(t, q.results, 1)
	request := metricmath.Request{Metrics: slices.Collect(maps.Keys(q.metrics)), Expressions: q.expressions, Result: q.results[0]}
	points := make([]metricmath.Point, len(request.Metrics))
	for i, id := range request.Metrics {
		points[i].Value, points[i].Present = read(q.metrics[id])
	}
	sparse, err := metricmath.Parse(request)
	require.NoError(t, err)
	request.Dense = true
	dense, err := metricmath.Parse(request)
	require.NoError(t, err)
	require.Equal(t, sparse.Eval(points), dense.Eval(points), "%s depends on how AWS treats operands that are all missing", request.Result)
	return sparse.Eval(points)
}

func (w *world) breaches(a alarm) bool {
	require.Equal(w.t, "GreaterThanThreshold", a.Comparison)
	point := w.eval(a.query)
	return point.Present && point.Value > a.Threshold || !point.Present && a.MissingData == "breaching"
}

func (w *world) failingAlerts() (names []string) {
	for name, alert := range w.plan.alerts {
		if w.breaches(alert) {
			names = append(names, name)
		}
	}
	return names
}
