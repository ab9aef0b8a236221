package ecs

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/sink/cloudwatch"
)

func TestAlerts(t *testing.T) {
	for name, s := range map[string]struct {
		arrange func(*world)
		want    []string
		// A fleet without workers is silent unless its minimum is 0.
		noWorkers bool
	}{
		"busy":                     {arrange: func(w *world) { w.workers(8, 5); w.store(3, 13, young) }},
		"idle":                     {arrange: func(w *world) { w.workers(0, 0); w.store(0, 0, 0) }},
		"asleep":                   {arrange: func(w *world) { w.watcher(); w.store(0, 0, 0) }, noWorkers: true},
		"nothing reports":          {arrange: func(*world) {}, want: []string{"silent"}},
		"mute workers":             {arrange: func(w *world) { w.watcher(); w.store(40, 8, old) }, want: []string{"silent"}},
		"a store outage":           {arrange: func(w *world) { w.workers(8, 8); w.Source.Fail(errOutage) }, want: []string{"store-unreadable"}},
		"an outage, at zero":       {arrange: func(w *world) { w.watcher(); w.Source.Fail(errOutage) }, want: []string{"store-unreadable"}, noWorkers: true},
		"nobody claims":            {arrange: func(w *world) { w.workers(0, 0); w.store(3, 0, old) }, want: []string{"stalled"}},
		"never wakes":              {arrange: func(w *world) { w.watcher(); w.store(1, 0, old) }, want: []string{"stalled", "below-demand"}, noWorkers: true},
		"a frozen scaler":          {arrange: func(w *world) { w.workers(8, 8); w.store(1, 16, old) }, want: []string{"below-demand"}},
		"at the maximum":           {arrange: func(w *world) { w.workers(8, 8); w.tasks = 100; w.store(500, 800, old) }},
		"one short of the maximum": {arrange: func(w *world) { w.workers(8, 8); w.tasks = 99; w.store(500, 792, old) }, want: []string{"below-demand"}},
		"at the maximum, before ECS's samples arrive": {arrange: func(w *world) {
			w.workers(slices.Repeat([]int{8}, 100)...)
			w.store(500, 800, old)
		}},
		"never shrinks":            {arrange: func(w *world) { w.workers(3, 3, 3, 2); w.tasks = 4; w.store(0, 11, 0) }, want: []string{"above-demand"}},
		"under twice its need":     {arrange: func(w *world) { w.workers(3, 3, 3, 3); w.tasks = 4; w.store(0, 12, 0) }},
		"most workers are mute":    {arrange: func(w *world) { w.workers(6, 5); w.tasks = 50; w.store(0, 280, 0) }},
		"the last task":            {arrange: func(w *world) { w.workers(0); w.tasks = 1; w.store(0, 0, 0) }},
		"idle tasks that are mute": {arrange: func(w *world) { w.watcher(); w.tasks = 100; w.store(0, 0, 0) }, want: []string{"above-demand"}, noWorkers: true},
		"jobs too short to sample": {arrange: func(w *world) {
			w.finishJobs(w.workers(0)[0], 5)
			w.store(3, 0, young)
		}},
		"a store that cannot count running jobs": {arrange: func(w *world) {
			w.workers(4)
			w.Source.Set(core.QueueDepth{Queue: "default", Queued: 3, RunningUnknown: true})
		}},
	} {
		for _, configuration := range []string{"default", "to_zero"} {
			t.Run(configuration+"/"+name, func(t *testing.T) {
				inWorld(t, plans(t)[configuration], func(w *world) {
					s.arrange(w)
					w.run(time.Minute)
					want := s.want
					if s.noWorkers && w.plan.minInstances > 0 {
						want = append([]string{"silent"}, want...)
					}
					assert.ElementsMatch(w.t, want, w.failingAlerts())
				})
			})
		}
	}
}

// These modules have a schedule that raises the minimum to 3, and are told of a maximum of 4.
func TestAlertsOnATargetOfOnesOwn(t *testing.T) {
	failsAt := func(w *world, name string, tasks int) bool {
		w.tasks = tasks
		return w.breaches(readAlarm(w.t, plannedValues(t), fmt.Sprintf("module.own_target[%q].aws_cloudwatch_metric_alarm.alert[%q]", w.plan.service, name)))
	}
	for configuration, name := range map[string]string{"default": "above-demand", "wait": "above-size"} {
		inWorld(t, plans(t)[configuration], func(w *world) {
			w.workers(0, 0, 0)
			w.store(0, 0, 0)
			w.run(settled)
			assert.False(w.t, failsAt(w, name, 3), name)
			assert.True(w.t, failsAt(w, name, 4), name)
		})
	}
	inWorld(t, plans(t)["default"], func(w *world) {
		w.workers(8, 8)
		w.store(500, 16, old)
		w.run(time.Minute)
		assert.True(w.t, failsAt(w, "below-demand", 3))
		assert.False(w.t, failsAt(w, "below-demand", 4))
		assert.True(w.t, failsAt(w, "below-demand", 5), "the target allows more than the module was told")
	})
}

func TestDashboard(t *testing.T) {
	inWorld(t, plans(t)["unusual"], func(w *world) {
		for _, worker := range w.workers(0, 0) {
			w.finishJobs(worker, 3)
			w.give(worker, 22)
		}
		w.store(12, 44, 7*time.Second)
		w.run(time.Minute)
		shown := map[string]float64{}
		for line, q := range w.plan.graphs {
			point := w.eval(q)
			require.True(w.t, point.Present, line)
			shown[line] = point.Value
		}
		assert.Equal(w.t, map[string]float64{
			"Demand and slots: Demand": 56, "Demand and slots: Slots": 40,
			"What target tracking reads: Tracked": 1.4, "What target tracking reads: Target": 0.55,
			"Jobs: Queued": 12, "Jobs: Running": 44, "Jobs: Waiting for a slot": 4, "Jobs: Busy": 40,
			"Oldest queued job: Seconds": 7, "Workers: Reporting": 2, "Jobs ended: A minute": 6,
			"Store: Readable": 1, "Store: Collection errors": 0,
		}, shown)
	})
}

// This also catches a wrong statistic where only its being above 0 matters.
func TestEveryMetricIsTheFleetsOwnWithItsStatistic(t *testing.T) {
	statistics := map[string]string{cloudwatch.MetricFreeSample: "Average", cloudwatch.MetricAllJobsEnded: "Sum"}
	for _, m := range core.Catalog() {
		if len(m.LabelKeys) == 0 {
			statistics[m.Name] = string(m.Statistic)
		}
	}
	for _, plan := range plans(t) {
		for reader, q := range plan.queries() {
			require.NotEmpty(t, q.metrics, reader)
			for id, m := range q.metrics {
				if want, ok := map[string]metric{"cpu_samples": plan.taskSamples(), "live_tasks": plan.liveTasks()}[id]; ok {
					assert.Equal(t, want, m, reader)
					continue
				}
				require.Contains(t, statistics, m.name, reader)
				want := metric{
					plan.environment["SCALESIGNAL_CLOUDWATCH_NAMESPACE"], m.name, statistics[m.name],
					map[string]string{"Fleet": plan.environment["SCALESIGNAL_FLEET"]}, time.Minute,
				}
				if id == "workers" {
					want.name, want.statistic = core.MetricSlotsBusy, "SampleCount"
				}
				if reader == "step" && want.statistic != "Sum" {
					want.period = q.metrics["queued"].period
				}
				if strings.HasPrefix(reader, "band") && len(q.metrics) == 1 {
					want.period = plan.bands[1].metrics["size"].period
				}
				assert.Equal(t, want, m, "%s in %s", id, reader)
			}
		}
	}
}

// Neither the provider nor moto checks these, which are PutMetricAlarm's.
func TestAlarmsKeepToTheServicesLimits(t *testing.T) {
	for _, plan := range plans(t) {
		for _, alert := range plan.alerts {
			assert.Less(t, alert.Datapoints, alert.Periods, "FILL in a minute yet to arrive would jam the alert")
		}
		for _, q := range plan.alarmQueries() {
			assert.LessOrEqual(t, len(q.metrics), 10)
			assert.LessOrEqual(t, len(q.expressions), 10)
			assert.Len(t, q.results, 1)
			for _, expression := range q.expressions {
				assert.LessOrEqual(t, len(expression), 1024)
			}
		}
	}
}

func TestFleetNamesStayTextAndNeverCollide(t *testing.T) {
	assert.Equal(t, `a"b' ${x} %{y} \ ) + SUM(queued) <c>`, plans(t)["unusual"].environment["SCALESIGNAL_FLEET"])
	names := map[string]bool{}
	for _, plan := range plans(t) {
		assert.Regexp(t, `^[A-Za-z0-9-]+$`, plan.name)
		names[strings.ToLower(plan.name)] = true // as IAM compares them
	}
	assert.Len(t, names, len(plans(t)))
}
