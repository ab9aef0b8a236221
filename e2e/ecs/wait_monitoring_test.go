package ecs

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/drain"
	"github.com/scalesignal/scalesignal/core"
)

// firedAlerts calls each at the start of every minute, and returns the alerts that had enough bad minutes at any time.
func (w *world) firedAlerts(minutes int, each func(minute int)) (fired []string) {
	bad := map[string][]int{}
	for minute := range minutes {
		each(minute)
		w.run(time.Minute)
		for _, name := range w.failingAlerts() {
			bad[name] = append(bad[name], minute)
		}
	}
	for name, at := range bad {
		alert := w.plan.alerts[name]
		for i := alert.Datapoints - 1; i < len(at); i++ {
			if at[i]-at[i-alert.Datapoints+1] < alert.Periods {
				fired = append(fired, name)
				break
			}
		}
	}
	return fired
}

// obey has ECS do as the bands would for the size of the last minute.
func (w *world) obey() int {
	size, ok := w.read(w.plan.graphs["Size and tasks: Size"].metrics["size"])
	if !ok {
		return w.tasks
	}
	return w.plan.follow(w.t, sized(size))[0]
}

// Each situation befalls a fleet that has settled on 10 tasks, and lasts for 70 minutes.
func TestAlertsOfTheWaitPolicy(t *testing.T) {
	for situation, s := range map[string]struct {
		each func(w *world, minute int)
		want []string
	}{
		"steady":            {each: func(*world, int) {}},
		"20-second metrics": {each: func(w *world, _ int) { w.fastMetrics = true }},
		"idle":              {each: func(w *world, _ int) { w.steadyLoad(0); w.tasks = w.obey() }},
		"past the maximum":  {each: func(w *world, _ int) { w.steadyLoad(300); w.tasks = w.obey() }},
		"a ramp, three minutes behind": {each: func(w *world, minute int) {
			w.steadyLoad(10 + 2*minute)
			w.tasks = min(10+2*max(minute-3, 0), w.plan.maxInstances)
		}},
		"a deployment of two shifts": {each: func(w *world, minute int) {
			if minute == 0 {
				w.crashAll()
				w.workers(0)
				if w.plan.watcherEnvironment != nil {
					w.watcher()
				}
			}
			if w.tasks = 10; minute < 45 {
				w.tasks = 20
			}
		}},
		"jobs too short to sample": {each: func(w *world, _ int) { w.store(3, 0, young); w.tasks = w.obey() }},
		"jobs too short to sample, of unknown age": {each: func(w *world, minute int) {
			if minute == 0 {
				w.workers(0)
			}
			w.finishJobs(w.all[len(w.all)-1], 5)
			w.store(3, 0, 0)
			w.tasks = w.obey()
		}},

		"nothing reports": {func(w *world, _ int) { w.crashAll() }, []string{"no-size"}},
		"running jobs are not counted": {func(w *world, _ int) {
			w.Source.Set(core.QueueDepth{Queue: "default", Queued: 3, OldestQueued: old, RunningUnknown: true})
		}, []string{"no-size"}},
		"a store outage":                      {func(w *world, _ int) { w.Source.Fail(errOutage) }, []string{"store-unreadable", "no-size"}},
		"nobody claims":                       {func(w *world, _ int) { w.store(3, 0, old); w.tasks = w.obey() }, []string{"stalled"}},
		"nobody claims, of unknown age":       {func(w *world, _ int) { w.store(3, 0, 0); w.tasks = w.obey() }, []string{"stalled"}},
		"no task starts":                      {func(w *world, _ int) { w.store(3, 0, old); w.tasks = 0 }, []string{"stalled", "below-size"}},
		"never grows":                         {func(w *world, _ int) { w.steadyLoad(14) }, []string{"below-size"}},
		"never grows, with 20-second metrics": {func(w *world, _ int) { w.fastMetrics = true; w.steadyLoad(14) }, []string{"below-size"}},
		"never shrinks":                       {func(w *world, _ int) { w.steadyLoad(0); w.tasks = 12 }, []string{"above-size"}},
		"one task stays":                      {func(w *world, _ int) { w.steadyLoad(0); w.tasks = w.obey() + max(w.plan.minInstances, 1) }, []string{"above-size"}},
		"a deployment is stuck":               {func(w *world, _ int) { w.tasks = 20 }, []string{"above-size"}},
	} {
		for name, p := range publishers {
			t.Run(name+"/"+situation, func(t *testing.T) {
				inWorld(t, plans(t)[p.configuration], func(w *world) {
					p.start(w)
					w.steadyLoad(10)
					w.tasks = 10
					require.Empty(w.t, w.firedAlerts(12, func(int) {}), "a new fleet's silence is no fault")
					assert.ElementsMatch(w.t, s.want, w.firedAlerts(70, func(minute int) { s.each(w, minute) }))
				})
			})
		}
	}
}

func TestADrainWithinItsLimitRaisesNoAlert(t *testing.T) {
	for lasts, want := range map[time.Duration][]string{drain.DefaultLimit + 20*time.Minute: nil, 3 * time.Hour: {"above-size"}} {
		inWorld(t, plans(t)["wait_drains"], func(w *world) {
			w.workers(0)
			w.steadyLoad(5)
			w.run(settled)
			assert.Equal(w.t, want, w.firedAlerts(180, func(minute int) {
				if w.tasks = 5; minute < int(lasts.Minutes()) {
					w.tasks = 10
				}
			}))
		})
	}
}

func TestAFleetThatFollowsItsStepsIsNeverOffSize(t *testing.T) {
	for _, name := range waitConfigurations {
		plan := plans(t)[name]
		locals := readBandLocals(t, plan.inputs)
		for size := range plan.maxInstances + 10 {
			tasks := locals.follow(size)[0]
			for _, alert := range []string{"below-size", "above-size"} {
				point := evaluate(t, plan.alerts[alert].query, func(m metric) (float64, bool) {
					if m.name == core.MetricDesiredInstances {
						return float64(size), true
					}
					return float64(tasks), tasks > 0
				})
				assert.Zero(t, point.Value, "%s of %s at a size of %d", alert, name, size)
			}
		}
	}
}

func TestDashboardOfTheWaitPolicy(t *testing.T) {
	inWorld(t, plans(t)["wait_to_zero"], func(w *world) {
		w.watcher()
		w.store(2, 614, 2*time.Second)
		w.tasks = 97
		w.run(settled)
		shown := map[string]float64{}
		for line, q := range w.plan.graphs {
			point := w.eval(q)
			require.True(w.t, point.Present, line)
			shown[line] = point.Value
		}
		assert.Equal(w.t, map[string]float64{
			"Size and tasks: Size": 110, "Size and tasks: Size within the bounds": 100, "Size and tasks: Tasks": 97,
			"Oldest queued job: Seconds": 2, "Oldest queued job: Target": 140, "Oldest queued job: Past its target": 0,
			"Jobs: Queued": 2, "Jobs: Running": 614,
			"Store: Readable": 1, "Store: Collection errors": 0,
		}, shown)
	})
}
