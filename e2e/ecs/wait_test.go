package ecs

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
)

// settled is long enough for a sizer to speak, to let go of an older size, and to say 0.
const settled = 20 * time.Minute

// publishers are the ways in which a fleet comes to have a size.
var publishers = map[string]struct {
	configuration string
	start         func(*world) *coretest.Instance
}{
	"workers":         {"wait", func(w *world) *coretest.Instance { return w.workers(0, 0)[0] }},
	"unusual workers": {"wait_unusual", func(w *world) *coretest.Instance { return w.workers(0)[0] }},
	"a watcher alone": {"wait_to_zero", (*world).watcher},
}

// steadyLoad runs as many jobs as so many tasks should, and queues none.
func (w *world) steadyLoad(tasks int) {
	w.store(0, int64(float64(tasks*w.config.Slots)*w.config.Sizing.TargetUtilization), 0)
}

// followed runs a service that has tasks for a minute, and returns what the bands ask for after its first tick.
func (w *world) followed() []int {
	w.tasks = max(w.tasks, 1)
	w.run(w.config.Interval)
	defer w.run(time.Minute - w.config.Interval)
	return w.plan.follow(w.t, w.read)
}

func TestTheEnvironmentCarriesTheSizing(t *testing.T) {
	assert.Equal(t, &core.Sizing{
		TargetWait: 10 * time.Minute, Startup: 150 * time.Second, JobDuration: 250 * time.Millisecond, Hold: 2 * time.Minute,
		TargetUtilization: 0.55, Min: 9, Max: 30,
		PerQueue: map[string]core.QueueSizing{`mail & "sms"`: {TargetWait: 200 * time.Second}, "video": {Slots: 2}},
	}, configFrom(t, plans(t)["wait_unusual"].environment).Sizing)
	assert.Nil(t, configFrom(t, plans(t)["default"].environment).Sizing)

	alone := configFrom(t, plans(t)["wait_alone"].environment)
	assert.Zero(t, alone.Slots)
	assert.Equal(t, &core.Sizing{TargetWait: 140 * time.Second, Startup: time.Minute, Min: 1, Max: 100}, alone.Sizing, "nothing else is assumed")
	assert.True(t, configFrom(t, plans(t)["wait_to_zero"].environment).Sizing.WatcherOnly)
}

func TestWorkThatTheWatcherCannotSeeKeepsTheLastTask(t *testing.T) {
	for name, work := range map[string]func(*world, *coretest.Instance){
		"a lease":                func(_ *world, worker *coretest.Instance) { worker.Worker().HoldLease() },
		"a job":                  func(w *world, worker *coretest.Instance) { w.give(worker, 1) },
		"a job too short to see": func(w *world, worker *coretest.Instance) { w.finishJobs(worker, 1) },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, plans(t)["wait_to_zero"], func(w *world) {
				watcher := w.watcher()
				worker := w.workers(0)[0]
				w.steadyLoad(0)
				w.tasks = 1
				w.run(settled)
				require.Equal(w.t, []int{0}, w.plan.follow(w.t, w.read))

				work(w, worker)
				w.run(time.Minute)
				size, _ := watcher.Size()
				require.Zero(w.t, size.Instances)
				assert.Empty(w.t, w.plan.follow(w.t, w.read))

				w.Crash(watcher)
				w.run(2 * time.Minute)
				assert.Empty(w.t, w.plan.follow(w.t, w.read), "without the watcher the fleet holds")
			})
		})
	}
}

func TestEverySizeTurnsOnOneAlarmWhoseStepFollowsIt(t *testing.T) {
	for name, p := range publishers {
		t.Run(name, func(t *testing.T) {
			inWorld(t, plans(t)[p.configuration], func(w *world) {
				publisher := p.start(w)
				w.steadyLoad(0)
				w.run(settled)
				for size := range w.plan.maxInstances + 5 {
					w.steadyLoad(size)
					for waited := time.Duration(0); ; waited += time.Minute {
						if got, ok := publisher.Size(); ok && got.Instances >= size {
							break
						}
						require.Less(w.t, waited, settled, "the size never came to %d", size)
						w.run(time.Minute)
					}
					got, _ := publisher.Size()
					requireFollows(w.t, got.Instances, w.plan.minInstances, w.plan.maxInstances, w.followed())
				}
				w.steadyLoad(0)
				w.run(settled)
				assert.Equal(w.t, []int{w.plan.minInstances}, w.followed())
			})
		})
	}
}

func TestABacklogIsFollowedOnEveryTick(t *testing.T) {
	for name, p := range publishers {
		t.Run(name, func(t *testing.T) {
			inWorld(t, plans(t)[p.configuration], func(w *world) {
				publisher := p.start(w)
				w.steadyLoad(2)
				w.run(settled + w.config.Interval)
				for tick := range int64(6) {
					w.store(5000*(tick+1), int64(2*w.config.Slots), old)
					w.run(w.config.Interval)
					size, _ := publisher.Size()
					require.Greater(w.t, size.Instances, 2)
					requireFollows(w.t, size.Instances, w.plan.minInstances, w.plan.maxInstances, w.plan.follow(w.t, w.read))
				}
			})
		})
	}
}

func TestOneJobWakesAFleetThatEmbedsNothing(t *testing.T) {
	inWorld(t, plans(t)["wait_to_zero"], func(w *world) {
		w.watcher()
		w.steadyLoad(0)
		w.run(settled)
		require.Equal(w.t, []int{0}, w.followed())
		w.tasks = 0
		require.Empty(w.t, w.plan.follow(w.t, w.read), "while the fleet sleeps, no alarm may undo a wake")
		w.store(1, 0, 5*time.Second)
		w.run(w.config.Interval)
		require.Equal(w.t, []int{1}, w.plan.follow(w.t, w.read))
		w.run(time.Minute - w.config.Interval)
		w.steadyLoad(0)
		assert.Equal(w.t, []int{1}, w.followed())
		w.run(settled)
		assert.Equal(w.t, []int{0}, w.followed())
	})
}

func TestNoAlarmIsOnWithoutASize(t *testing.T) {
	for name, p := range publishers {
		for situation, arrange := range map[string]func(*world){
			"a store outage": func(w *world) { w.Source.Fail(errOutage) },
			"running jobs are not counted": func(w *world) {
				w.Source.Set(core.QueueDepth{Queue: "default", Queued: 50, RunningUnknown: true})
			},
			"silence":   (*world).crashAll,
			"a restart": func(w *world) { w.crashAll(); p.start(w) },
		} {
			t.Run(name+"/"+situation, func(t *testing.T) {
				inWorld(t, plans(t)[p.configuration], func(w *world) {
					p.start(w)
					w.steadyLoad(0) // a sizer that finds a fleet at work may keep a little more than it needs
					w.run(settled)
					w.steadyLoad(12)
					w.run(settled)
					require.Equal(w.t, []int{12}, w.followed())
					arrange(w)
					for range 2 * time.Minute / w.config.Interval {
						w.run(w.config.Interval)
						assert.Empty(w.t, w.plan.follow(w.t, w.read))
					}
				})
			})
		}
	}
}

func (w *world) crashAll() {
	for _, instance := range w.Instances() {
		w.Crash(instance)
	}
}
