package sizer

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

// withSlots has a load that triples for a while, on workers of some slots that are said to have others.
func withSlots(truth int, stated float64) *world {
	w := newWorld()
	w.slots, w.settings.Slots = truth, stated
	return w.steady(50, 60).load(600, 1800, 100, 60)
}

func TestWrongOrMissingSlotsCostLittle(t *testing.T) {
	for _, truth := range []int{2, 25} {
		told := withSlots(truth, float64(truth)).until(3600)
		for _, stated := range []float64{0, 8} {
			t.Run(fmt.Sprintf("%d stated as %g", truth, stated), func(t *testing.T) {
				w := withSlots(truth, stated).until(3600)
				assert.True(t, w.inTime(), w)
				assert.Less(t, w.minutes, 1.2*told.minutes)
				assert.InEpsilon(t, truth, w.size.Queues[0].Slots.Value, 0.1)
				assert.Equal(t, stated > 0, w.troubles[WrongSlots].Stated == 8)
			})
		}
		assert.Empty(t, told.troubles)
	}
}

func TestMoreRunningJobsAskForNoMoreInstances(t *testing.T) {
	for _, slots := range []int{8, 12, 16} {
		w := newWorld().batch(0, 0, 40_000, 5)
		w.slots, w.settings.TargetWait = slots, 3600
		assert.True(t, w.until(4000).inTime(), w)
		assert.LessOrEqual(t, w.peak, 9)
	}
}

func TestSlotsToSpareAreFoundByShrinking(t *testing.T) {
	w := newWorld().steady(94, 60)
	w.slots = 25
	assert.InDelta(t, 4.5, w.until(3600).desired, 0.5, w)
}

func TestTrueSlotsAreNeverProbed(t *testing.T) {
	w := newWorld()
	for at := 0.0; at < 7200; at += 60.0 / 94 { // so even that the fleet is never full
		w.future = append(w.future, job{at, 60})
	}
	w.initial = 12
	assert.Zero(t, w.until(3600).interrupted)
}

func TestACrashTeachesNoSlots(t *testing.T) {
	w := newWorld().steady(100, 60).batch(0, 0, 50, 60).until(1200)
	w.workers, w.deadJobs = w.workers[:len(w.workers)/2], 45
	w.until(1260).deadJobs = 0
	for at := 1260.0; at < 1800; at += 10 {
		assert.Equal(t, 8.0, w.until(at).size.Queues[0].Slots.Value)
	}
}

func TestTheStoresSlotsAreUsedAtOnce(t *testing.T) {
	w := newWorld()
	w.slots = 25
	w.tellingSlots(1).steady(90, 60).until(0)
	assert.Equal(t, Estimate{25, FromStore}, w.size.Queues[0].Slots)
	assert.LessOrEqual(t, w.desired, 5)
}

func TestAnInstanceMayRunSeveralWorkers(t *testing.T) {
	w := newWorld().tellingSlots(4).steady(40, 5).load(600, 9000, 40, 5).until(3600)
	assert.Equal(t, Estimate{8, FromStore}, w.size.Queues[0].Slots)
	assert.LessOrEqual(t, w.desired, 12)
}

func TestAPlatformOutOfCapacityTeachesNoSlots(t *testing.T) {
	for _, counted := range []bool{false, true} {
		w := newWorld().steady(30, 20).load(0, 9000, 30, 20)
		if w.room = 5; counted {
			w.countingWorkers(1)
		}
		assert.Equal(t, 8.0, w.until(1800).size.Queues[0].Slots.Value)
		assert.Contains(t, w.troubles, NotFollowing)
	}
}

func TestNothingIsLearnedFromSizesThatNobodyHears(t *testing.T) {
	w := newWorld().steady(30, 20).load(0, 9000, 30, 20)
	w.edit = func(read *Read) bool {
		read.Unheard = true
		return true
	}
	w.until(3600)
	assert.Equal(t, Estimate{8, FromSetting}, w.size.Queues[0].Slots)
	assert.Equal(t, Estimate{60, FromSetting}, w.size.Startup)
	assert.Empty(t, w.troubles)
}

func TestAFleetThatSomethingElseHasGrownIsNotTakenForMoreSlots(t *testing.T) {
	w := newWorld().until(0)
	w.deadJobs = 55 // to the store, they are long jobs on instances that were never asked for
	assert.Equal(t, 7, w.until(120).desired)
}

func TestDeadWorkersClaimsBuyNothing(t *testing.T) {
	for _, told := range []bool{false, true} {
		w := newWorld().steady(90, 60)
		if told {
			w.tellingSlots(1)
		}
		before := w.until(1200).desired
		w.deadJobs, w.peak, w.lowest = 500, 0, 100
		w.until(4800)
		assert.LessOrEqual(t, w.peak, before+3, w)
		assert.GreaterOrEqual(t, w.lowest, 11, w)
		assert.Contains(t, w.troubles, DeadClaims)
		w.deadJobs = 0
		assert.True(t, w.until(6000).inTime(), w)
	}
}

func TestCrashingWorkersBuyNoMoreOnceTheirClaimsPileUp(t *testing.T) {
	w := newWorld().steady(90, 60).batch(600, 0, 2000, 60).until(0)
	w.crashing = true
	early := w.until(300).desired
	assert.Equal(t, early, w.until(1800).desired, w)
	assert.Less(t, early, 30)
}

func TestSlotsThatIdleBetweenFetchesAreNotFree(t *testing.T) {
	// Each job holds its slot for 2 s, and the store never sees one running.
	w := newWorld().tells(func(d *Depth) { d.Running = 0 }).batch(0, 0, 2000, 2).until(900)
	assert.True(t, w.inTime(), w)
	assert.LessOrEqual(t, w.peak, 20)
}

func TestAStartupIsMeasured(t *testing.T) {
	w := newWorld().steady(20, 10).load(600, 1800, 60, 10)
	w.startup, w.settings.TargetWait = 240, 320
	assert.True(t, w.until(2400).inTime(), w)
	assert.Equal(t, Measured, w.size.Startup.From)
	assert.InDelta(t, 240, w.size.Startup.Value, 15)
	assert.InDelta(t, 8, w.size.Queues[0].Slots.Value, 0.1)
	assert.Contains(t, w.troubles, WrongStartup)
}

func TestAnOverdueInstanceShowsTheStartupToBeLonger(t *testing.T) {
	w := newWorld().batch(0, 0, 2000, 5)
	w.startup = 400
	assert.InDelta(t, 260, w.until(300).size.Startup.Value, 20)
}

func TestAFleetThatWasFoundEmptyShowsItsSlotsAtOnce(t *testing.T) {
	w := asleep().batch(-warmUp, 0, 5000, 1)
	w.settings.Slots, w.settings.TargetWait = 0, 300
	assert.LessOrEqual(t, w.until(-warmUp+180).desired, 10)
	assert.Equal(t, 8.0, w.until(-warmUp + 170).size.Queues[0].Slots.Value)
}

func TestAPlatformThatWillNotShrinkTeachesNoSlots(t *testing.T) {
	w := newWorld().steady(100, 60).until(0)
	for at := 0.0; at < 1800; at += 5 { // as ECS in a deployment
		w.until(at).orders = nil
	}
	assert.GreaterOrEqual(t, w.until(2400).lowest, 11, w)
}

func TestATrialKeepsTheMeanLoad(t *testing.T) {
	w := newWorld().load(-warmUp, -170, 80, 2) // the load pauses just before the trial
	w.initial, w.settings.TargetWait = 20, 60
	assert.GreaterOrEqual(t, w.until(trialAfter-warmUp+10).size.Instances, 8)
}

func TestStatedSlotsThatTheLoadNeverFillsAreTried(t *testing.T) {
	for _, load := range []float64{150, 400, 700} {
		w := newWorld().steady(load, 60) // on a fleet that seems four fifths busy
		w.slots = 25
		assert.Less(t, float64(w.until(3600).desired), 1.5*load/25, w)
	}
}

// fromZero has a batch come just after a new watcher, which is told nothing but the target, has first said 0.
func fromZero(slots, jobs int, length float64) *world {
	w := newWorld().batch(460-warmUp, 0, jobs, length)
	w.slots, w.startup, w.initial = slots, 15, 0
	w.settings = Settings{TargetWait: 180, Interval: 10, Startup: 60, Watcher: true}
	return w
}

// peakUntil also sees the warm-up.
func (w *world) peakUntil(seconds float64) (peak int) {
	for at := w.now - warmUp; at < seconds; at += 10 {
		peak = max(peak, w.until(at).desired)
	}
	return peak
}

func TestAFleetThatWakesShowsItsSlotsAtOnce(t *testing.T) {
	w := fromZero(10, 5000, 1)
	assert.Equal(t, guessedInstances, w.peakUntil(200), w)
}

func TestTheFirstInstanceToStartIsNotTakenForAll(t *testing.T) {
	w := fromZero(10, 1500, 6).until(470 - warmUp)
	w.room = 1
	w.until(485 - warmUp).room = 100
	assert.Equal(t, guessedInstances, w.peakUntil(200), w)
}

func TestInstancesThatHaveJustStartedAreNotTakenForIdleOnes(t *testing.T) {
	w := newWorld().countingWorkers(1).batch(0, 0, 6000, 1)
	w.tells(func(d *Depth) { d.Running = max(d.Running-float64(int(w.now)/10%2), 0) }) // a slot is between jobs at every other read
	w.settings.TargetWait = 200
	asked := w.peakUntil(80)
	assert.Equal(t, asked, w.peakUntil(400), w)
}

func TestAWorkerThatConnectsLongBeforeItsFirstJobIsTimedByThatJob(t *testing.T) {
	for _, tellsSlots := range []bool{false, true} {
		w := newWorld().steady(4, 5).batch(0, 0, 3000, 5).batch(1200, 0, 3000, 5)
		w.tells(func(d *Depth) {
			if d.Workers, d.WorkersKnown = float64(len(w.workers)), true; tellsSlots {
				d.Slots = 8 * d.Workers
			}
		})
		assert.InDelta(t, 60, w.until(2400).size.Startup.Value, 10)
		assert.LessOrEqual(t, w.p95(), w.settings.TargetWait)
	}
}

// countedReads gives a sizer a backlog of jobs of 20 s every 10 s, from a store that counts workers and not their slots.
func countedReads(stated float64) func(workers, running float64) Size {
	s, at, ended := New(Settings{TargetWait: 3600, Interval: 10, Startup: 60, Slots: stated, Min: 1, Watcher: true}), 0.0, 0.0
	return func(workers, running float64) Size {
		at, ended = at+10, ended+running/2
		return s.Observe(Read{At: at, Queues: []Depth{{
			Queued: 9000 - ended, Running: running, Oldest: at + 10, Ended: ended, EndedKnown: true, Workers: workers, WorkersKnown: true,
		}}})
	}
}

func TestTheJobsOfStoppingWorkersAreNotMoreSlots(t *testing.T) {
	read := countedReads(4)
	for range 10 {
		read(10, 40)
	}
	for _, running := range []float64{40, 32, 24, 20} {
		size := read(5, running)
		assert.Equal(t, 4.0, size.Queues[0].Slots.Value)
		assert.Equal(t, running, size.Queues[0].Running, "nor are they dead workers'")
	}
}

func TestCountedWorkersAreNeverTakenForInstancesThatDidNotCome(t *testing.T) {
	read, size := countedReads(8), Size{}
	for range 10 {
		read(4, 32)
	}
	for range 30 { // a deployment has halved the slots
		size = read(4, 16)
	}
	assert.Equal(t, 4.0, size.Queues[0].Slots.Value)
}

// workerReads gives a worker's sizer a backlog of jobs of 20 s every 10 s. It is told of 8 slots and a start-up of 240 s.
func workerReads() func(running, own float64) Size {
	s, at, ended := New(Settings{TargetWait: 320, Interval: 10, Startup: 240, Slots: 8, Min: 1}), 0.0, 0.0
	return func(running, own float64) Size {
		at, ended = at+10, ended+running/2
		return s.Observe(Read{At: at, OwnRunning: own, Queues: []Depth{{Queued: 9000 - ended, Running: running, Oldest: at + 10, Ended: ended, EndedKnown: true}}})
	}
}

func TestAWorkerSeesItsOwnSlots(t *testing.T) {
	read, size := workerReads(), Size{}
	for range 6 {
		size = read(40, 2)
	}
	assert.Equal(t, Estimate{2, FromWorker}, size.Queues[0].Slots)
	assert.Contains(t, size.Warnings, Warning{WrongSlots, "", 8, 2})
	assert.Equal(t, 5.0, read(100, 5).Queues[0].Slots.Value, "it had more after all")
}

func TestAWorkerKeepsItsSlotsUntilItStandsAtItsMost(t *testing.T) {
	for _, own := range [][]float64{{8, 2, 2, 2, 2, 2, 2, 2}, {1, 2, 1, 2, 1, 2, 1, 2}} {
		read := workerReads()
		for _, jobs := range own {
			assert.Equal(t, 8.0, read(40, jobs).Queues[0].Slots.Value)
		}
	}
}

func TestAWorkerThatHasSeenItsSlotsLearnsNoneFromTheFleet(t *testing.T) {
	read := workerReads()
	for range 2 * fewReads {
		read(13, 8)
	}
	for range 120 { // the instances that it asks for never come
		assert.Equal(t, 8.0, read(13, 8).Queues[0].Slots.Value)
	}
}

func TestAWorkerDoesNotTimeTheInstancesThatAnotherAskedFor(t *testing.T) {
	read, size := workerReads(), Size{}
	for !size.Known {
		size = read(40, 8)
	}
	read(40, 8)
	read(80, 8)
	assert.Equal(t, Estimate{240, FromSetting}, read(80, 8).Startup)
}

func TestCountedWorkersTimeTheStartupOfBriefJobs(t *testing.T) {
	w := newWorld().countingWorkers(1).tells(func(d *Depth) { d.Running = 0 }).batch(0, 0, 6000, 1)
	w.startup = 30
	assert.InDelta(t, 30, w.until(300).size.Startup.Value, 10)
}
