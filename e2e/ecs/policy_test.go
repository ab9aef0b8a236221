package ecs

import (
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy/metricmath"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

const (
	unknown = -1
	young   = time.Second // a queue that moves
	old     = time.Minute
)

var errOutage = errors.New("the store is down")

// tasksWanted models target tracking, whose formula AWS does not publish, as proportional and rounded up.
func (w *world) tasksWanted(tasks int) int {
	tracked := w.eval(w.plan.tracking)
	if !tracked.Present {
		return unknown
	}
	return max(w.plan.minInstances, int(math.Ceil(float64(tasks)*tracked.Value/w.plan.target-1e-9)))
}

func TestTrackingGivesWhatTheReferenceImplies(t *testing.T) {
	situations := map[string]struct {
		arrange       func(*world)
		tasks, demand int
	}{
		"busy":             {func(w *world) { w.workers(8, 7, 3); w.store(12, 18, young) }, 3, 30},
		"busy, watched":    {func(w *world) { w.workers(8, 7, 3); w.watcher(); w.store(12, 18, young) }, 3, 30},
		"jobs wait inside": {func(w *world) { w.workers(25, 30); w.store(4, 55, young) }, 2, 59},
		"too many tasks":   {func(w *world) { w.workers(5, 4, 3, 0, 0, 0, 0); w.store(0, 12, 0) }, 7, 12},
		"idle":             {func(w *world) { w.workers(0); w.store(0, 0, 0) }, 1, 0},
		"no workers, idle": {func(w *world) { w.watcher(); w.store(0, 0, 0) }, 0, 0},
		"a backlog of unknown age": {func(w *world) {
			w.workers(8, 8)
			w.Source.Set(core.QueueDepth{Queue: "default", Queued: 500, RunningUnknown: true})
		}, 2, 516},
		"only the watcher reads the store": {func(w *world) {
			w.watcher()
			blind := &coretest.Source{}
			blind.Fail(errOutage)
			w.give(w.add(func(c *core.Config) { c.Source = blind }), 8)
			w.store(100, 8, old)
		}, 1, 108},
		"unlimited slots": {func(w *world) {
			w.give(w.add(func(c *core.Config) { c.Slots = core.Unlimited }), 40)
			w.store(0, 40, 0)
		}, 1, 40},
		"a crashed instance": {func(w *world) {
			workers := w.workers(8, 7, 3)
			w.store(12, 18, young)
			w.run(time.Minute)
			w.Crash(workers[0])
			w.store(12, 10, young) // its jobs were rescued
			w.run(time.Minute)
		}, 2, 22},
		"half-way through a rollout": {func(w *world) {
			w.workers(8, 7)
			w.store(2, 15, young)
			w.run(2*time.Minute - w.config.Interval)
			w.workers(1, 2)
			w.run(w.config.Interval)
		}, 4, 20},
		"after a rollout": {func(w *world) {
			previous := w.workers(8, 7)
			w.store(2, 15, young)
			w.run(time.Minute)
			w.workers(6, 5)
			for _, instance := range previous { // their last push lands in the minute that is read
				require.NoError(w.t, w.Stop(w.t.Context(), instance))
			}
		}, 2, 13},
		"500 leftover claims": {func(w *world) { w.workers(3, 4); w.store(0, 507, 0) }, 2, 7},
		"duplicates": {func(w *world) {
			w.workers(8, 7, 3)
			w.store(12, 18, young)
			w.cloud.SetFault(sinktest.LoseReply)
			require.Error(w.t, w.Tick(w.t.Context()))
			w.cloud.SetFault(sinktest.NoFault)
			require.NoError(w.t, w.Tick(w.t.Context()))
		}, 3, 30},
		"another stage": {func(w *world) {
			w.workers(8)
			w.give(w.add(func(c *core.Config) { c.Fleet = "staging" }), 5)
			w.store(1, 8, young)
		}, 1, 9},
	}
	for _, configuration := range []string{"default", "to_zero", "unusual"} {
		plan := plans(t)[configuration]
		for name, s := range situations {
			t.Run(configuration+"/"+name, func(t *testing.T) {
				inWorld(t, plan, func(w *world) {
					s.arrange(w)
					w.run(time.Minute)
					reference := w.reference()
					demand, known := reference.Demand()
					require.True(w.t, known)
					require.Equal(w.t, float64(s.demand), demand)
					want, _ := reference.DesiredInstances(w.config.Slots, plan.target)
					got := w.tasksWanted(s.tasks)
					assert.Equal(w.t, max(want, plan.minInstances), got)
					capacity := float64(max(s.tasks, 1) * w.config.Slots)
					assert.InDelta(w.t, demand/capacity, w.eval(plan.tracking).Value, 1e-9)
					assert.Equal(w.t, metricmath.Point{Value: demand, Present: true}, w.eval(plan.graphs["Demand and slots: Demand"]))
				})
			})
		}
	}
}

// A gap would let an old low point set off the scale-in alarm, so a fleet that is known to be there holds.
func TestAFleetHoldsWhileItsLoadIsUnknown(t *testing.T) {
	for name, s := range map[string]struct {
		arrange func(*world)
		// Whether something shows that the fleet is there, with a minimum of 1 and of 0.
		heard, heardAtZero bool
	}{
		"a store outage":                {func(w *world) { w.workers(8, 7, 3); w.Source.Fail(errOutage) }, true, true},
		"a store outage at zero":        {func(w *world) { w.watcher(); w.Source.Fail(errOutage) }, false, false},
		"a watcher beside mute workers": {func(w *world) { w.watcher(); w.store(12, 18, old) }, true, true},
		"mute workers, nothing queued":  {func(w *world) { w.watcher(); w.store(0, 18, 0) }, true, true},
		"tasks that cannot publish":     {func(w *world) { w.tasks = 3 }, true, false},
		"silence":                       {func(*world) {}, false, false},
	} {
		for configuration, heard := range map[string]bool{"default": s.heard, "to_zero": s.heardAtZero} {
			t.Run(configuration+"/"+name, func(t *testing.T) {
				inWorld(t, plans(t)[configuration], func(w *world) {
					s.arrange(w)
					w.run(time.Minute)
					want := metricmath.Point{}
					if heard {
						want = metricmath.Point{Value: 0.665, Present: true} // under the target, and over the 90% of it that scales in
					}
					assert.Equal(w.t, want, w.eval(w.plan.tracking))
					assert.Zero(w.t, w.eval(w.plan.step.query))
					assert.Zero(w.t, w.eval(w.plan.graphs["Demand and slots: Demand"]))
				})
			})
		}
	}
}

func TestAPartlyMuteFleetKeepsItsSize(t *testing.T) {
	inWorld(t, plans(t)["default"], func(w *world) {
		w.store(0, 20*5, 0)
		for _, worker := range w.workers(slices.Repeat([]int{5}, 20)...)[5:] {
			w.Crash(worker)
		}
		w.run(time.Minute)
		assert.Equal(w.t, 18, w.tasksWanted(20))
	})
}

func TestAStoreThatCannotCountRunningJobsDoesNotEmptyAMuteFleet(t *testing.T) {
	inWorld(t, plans(t)["default"], func(w *world) {
		w.watcher()
		w.Source.Set(core.QueueDepth{Queue: "default", RunningUnknown: true})
		w.run(time.Minute)
		assert.Equal(w.t, 0.665, w.eval(w.plan.tracking).Value)
	})
}

func TestAnAbandonedJobWakesOnlyAFleetWithNoTasks(t *testing.T) {
	for name, s := range map[string]struct {
		running int64
		tasks   int
		wakes   bool
	}{"abandoned": {1, 0, true}, "mute workers": {100, 18, false}, "idle": {0, 0, false}} {
		inWorld(t, plans(t)["to_zero"], func(w *world) {
			w.watcher()
			w.store(0, s.running, 0)
			w.tasks = s.tasks
			w.run(time.Minute)
			assert.Equal(w.t, s.wakes, w.breaches(w.plan.wake), name)
		})
	}
}

func TestTheCapIsOffWhileFreeSlotsKeepTheStepAlarmOff(t *testing.T) {
	inWorld(t, plans(t)["default"], func(w *world) {
		w.workers(4)
		w.store(996, 4, old)
		w.run(time.Minute)
		assert.False(w.t, w.breaches(w.plan.step))
		assert.Equal(w.t, 125.0, w.eval(w.plan.tracking).Value)
	})
}

func TestOneQueuedJobWakesTheFleet(t *testing.T) {
	for name, depth := range map[string]core.QueueDepth{
		"with its age": {Queue: "default", Queued: 1, OldestQueued: old},
		"without":      {Queue: "default", Queued: 1, RunningUnknown: true},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, plans(t)["to_zero"], func(w *world) {
				w.watcher()
				w.Source.Set(depth)
				w.run(time.Minute)
				assert.Greater(w.t, w.eval(w.plan.tracking).Value, w.plan.target)
				assert.Equal(w.t, depth.OldestQueued > 0, w.breaches(w.plan.step))
			})
		})
	}
}

func TestTheLastTaskGoesAloneAndOnlyWhenNothingHappened(t *testing.T) {
	for name, s := range map[string]struct {
		arrange     func(*world, *coretest.Instance)
		tasks, want int
	}{
		"idle":                 {func(*world, *coretest.Instance) {}, 1, 0},
		"idle, but not alone":  {func(w *world, _ *coretest.Instance) { w.workers(0, 0, 0, 0) }, 5, 1},
		"idle, with one other": {func(w *world, _ *coretest.Instance) { w.workers(0) }, 2, 1},
		"one job":              {func(w *world, i *coretest.Instance) { w.give(i, 1) }, 1, 1},
		"a job queued":         {func(w *world, _ *coretest.Instance) { w.store(1, 0, young) }, 1, 1},
		"a job claimed":        {func(w *world, _ *coretest.Instance) { w.store(0, 1, 0) }, 1, 1},
		"a lease":              {func(_ *world, i *coretest.Instance) { i.Worker().HoldLease() }, 1, 1},
		"a job between samples": {func(w *world, i *coretest.Instance) {
			w.run(time.Minute)
			w.finishJobs(i, 1)
		}, 1, 1},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, plans(t)["to_zero"], func(w *world) {
				w.watcher()
				w.store(0, 0, 0)
				s.arrange(w, w.workers(0)[0])
				w.run(time.Minute)
				assert.Equal(w.t, s.want, w.tasksWanted(s.tasks))
				scalesIn := w.eval(w.plan.tracking).Value < 0.9*w.plan.target
				assert.Equal(w.t, s.want < s.tasks, scalesIn)
			})
		})
	}
}

func TestTheCapHoldsOnlyOnceTheBacklogIsOld(t *testing.T) {
	for _, s := range []struct {
		age  time.Duration
		want float64
	}{{9 * time.Second, 10}, {10 * time.Second, 0.735}, {old, 0.735}} {
		inWorld(t, plans(t)["default"], func(w *world) {
			w.workers(8, 8)
			w.store(144, 16, s.age)
			w.run(time.Minute)
			assert.InDelta(w.t, s.want, w.eval(w.plan.tracking).Value, 1e-9, s.age)
			assert.Equal(w.t, s.want < 1, w.breaches(w.plan.step), "the step alarm must be in charge exactly when the cap holds")
		})
	}
}

func TestADrainingWorkerOffersOnlyItsBusySlots(t *testing.T) {
	inWorld(t, plans(t)["default"], func(w *world) {
		w.workers(2, 4)[0].Worker().SetDraining(true)
		w.store(0, 6, 0)
		w.run(time.Minute)
		assert.InDelta(w.t, 0.6, w.eval(w.plan.tracking).Value, 1e-9)
	})
}

func TestStepAlarm(t *testing.T) {
	for name, s := range map[string]struct {
		configuration string
		jobs          []int
		queued        int64
		age           time.Duration
		want          float64
	}{
		"a burst":               {"default", []int{8, 8, 8}, 100, old, 12.5},
		"nearly full":           {"default", []int{6, 6, 5}, 4, old, 0.5},
		"a moving queue":        {"default", []int{8, 8, 8}, 100, 9 * time.Second, 0},
		"a job nobody claims":   {"default", []int{6, 5}, 1, old, 0},
		"no workers":            {"to_zero", nil, 20, old, 2.5},
		"just at the threshold": {"unusual", []int{11, 11}, 50, old, 2.5},
		"just past it":          {"unusual", []int{11, 10}, 50, old, 0},
		"a 15 s interval":       {"odd_pace", []int{8}, 8, old, 1},
		"a 60 s interval":       {"slow", []int{8}, 8, old, 1},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, plans(t)[s.configuration], func(w *world) {
				w.watcher()
				w.workers(s.jobs...)
				var running int64
				for _, jobs := range s.jobs {
					running += int64(jobs)
				}
				w.store(s.queued, running, s.age)
				for range 4 { // every tick, not only a minute's first
					w.run(w.config.Interval)
					assert.Equal(w.t, metricmath.Point{Value: s.want, Present: true}, w.eval(w.plan.step.query))
					assert.Equal(w.t, s.want > 0, w.breaches(w.plan.step))
				}
			})
		})
	}
}

func TestTheStepAlarmClearsWithTheBacklog(t *testing.T) {
	inWorld(t, plans(t)["default"], func(w *world) {
		w.workers(8)
		w.store(30, 8, old)
		w.run(20 * time.Second)
		require.True(w.t, w.breaches(w.plan.step))
		w.store(0, 8, 0)
		for range 3 {
			w.run(10 * time.Second)
			assert.False(w.t, w.breaches(w.plan.step))
		}
	})
}

func TestRungsAndTimings(t *testing.T) {
	plan := plans(t)["default"]
	assert.Equal(t, []rung{
		{"0", "2", 1}, {"2", "4", 2}, {"4", "8", 4}, {"8", "16", 8}, {"16", "32", 16}, {"32", "64", 32}, {"64", "", 64},
	}, plan.rungs)
	assert.Equal(t, [3]int{180, 300, 120}, plan.cooldowns)
	assert.Equal(t, [2]int{1, 1}, [2]int{plan.step.Datapoints, plan.step.Periods})
	assert.Equal(t, 10*time.Second, plan.step.metrics["queued"].period)
}
