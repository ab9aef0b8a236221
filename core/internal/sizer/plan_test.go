package sizer

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestALongerTargetBuysFewerInstances(t *testing.T) {
	peaks := map[float64]int{}
	for _, target := range []float64{160, 900} {
		w := newWorld().batch(0, 0, 9000, 2)
		w.settings.TargetWait = target
		assert.True(t, w.until(1200).inTime(), w)
		assert.Greater(t, w.p95(), target/2, "it spends the slack")
		peaks[target] = w.peak
	}
	assert.LessOrEqual(t, 3*peaks[900], peaks[160])
}

func TestTinyJobsBuyNoFleet(t *testing.T) {
	w := newWorld().batch(0, 0, 22_000, 0.04).until(600)
	assert.True(t, w.inTime(), w)
	assert.LessOrEqual(t, w.peak, 2)
}

func TestABatchThatIsStillBeingEnqueuedIsNoLastingRate(t *testing.T) {
	atOnce, slowly := newWorld().batch(0, 0, 20_000, 1).until(600), newWorld().batch(0, 30, 20_000, 1).until(600)
	assert.True(t, slowly.inTime(), slowly)
	assert.LessOrEqual(t, slowly.peak, atOnce.peak)
}

func asleep() *world {
	w := newWorld()
	w.settings.Min, w.initial = 0, 0
	return w
}

func TestAGuessBuysAboutTenInstances(t *testing.T) {
	for _, slots := range []float64{0, 8} {
		w := asleep().batch(0, 0, 5000, 0.1)
		w.settings.Slots = slots
		assert.True(t, w.until(600).inTime(), w)
		assert.LessOrEqual(t, w.peak, 10)
	}
}

func TestAGuessAtTheSlotsBuysAboutTenInstances(t *testing.T) {
	w := asleep().batch(0, 0, 80, 600)
	w.settings.Slots, w.settings.JobDuration = 0, 600
	assert.LessOrEqual(t, w.until(500).peak, 12, w)
}

func TestWithTimeToMeasureAGuessBuysOneInstance(t *testing.T) {
	w := asleep().batch(0, 0, 5000, 0.1)
	w.settings.TargetWait = 900
	assert.Equal(t, 1, w.until(600).peak)
}

func TestFromZeroLongJobsWaitOneMoreStartupAtMost(t *testing.T) {
	w := asleep().batch(0, 0, 400, 600).until(500)
	assert.LessOrEqual(t, w.p95(), 200.0, w)
}

func TestInstancesThatAreStartingCount(t *testing.T) {
	w := newWorld().batch(0, 0, 9000, 2)
	first := w.until(30).size.Instances
	assert.LessOrEqual(t, w.until(70).size.Instances, first+2, "although the deadline has come nearer")
}

func TestNoiseInASteadyLoadIsLeftToTheQueue(t *testing.T) {
	w := newWorld().steady(39, 5).until(600)
	w.peak, w.lowest = 0, 100
	assert.True(t, w.until(7200).inTime(), w)
	assert.Equal(t, []int{5, 5}, []int{w.lowest, w.peak})
}

func TestAUtilizationIsALimit(t *testing.T) {
	w := newWorld().steady(40, 5)
	w.settings.Utilization = 0.5
	assert.InDelta(t, 10.5, w.until(1800).desired, 1.5)
}

func TestATargetThatIsTooShortGetsSpareSlots(t *testing.T) {
	w := newWorld().steady(200, 5)
	w.settings.TargetWait = 10
	assert.GreaterOrEqual(t, w.until(1800).desired, 29)
}

func TestACappedCountIsDoubledUntilTheFleetKeepsUp(t *testing.T) {
	exact := newWorld().batch(0, 0, 200_000, 0.2).until(900)
	capped := newWorld().batch(0, 0, 200_000, 0.2).tells(func(d *Depth) { d.Queued, d.Capped = min(d.Queued, 10_000), d.Queued >= 10_000 })
	assert.Less(t, capped.until(900).p95(), 2*exact.p95())
}

func TestQueuesThatShareSlotsAddUpAndPoolsDoNot(t *testing.T) {
	size := func(perQueue map[string]QueueSettings, pool string) int {
		s := New(Settings{TargetWait: 140, Interval: 10, Startup: 60, Slots: 8, JobDuration: 600, PerQueue: perQueue})
		var size Size
		for at := 0.0; at <= maturity; at += 10 {
			size = s.Observe(Read{At: at, Queues: []Depth{{Name: "a", Running: 40}, {Name: "b", Running: 24, Pool: pool}}})
		}
		return size.Instances
	}
	assert.Equal(t, 8, size(nil, ""))
	assert.Equal(t, 5, size(nil, "b"))
	assert.Equal(t, 12, size(map[string]QueueSettings{"b": {Slots: 2}}, ""))
}

func TestAQueueHasItsOwnTarget(t *testing.T) {
	w := newWorld().batch(0, 0, 9000, 2)
	w.settings.PerQueue = map[string]QueueSettings{"a": {TargetWait: 900}}
	assert.LessOrEqual(t, w.until(1200).peak, 5)
}

// hurried has a target that no new instance can meet, and batches at these times.
func hurried(times ...float64) *world {
	w := newWorld().steady(2, 5)
	w.settings.TargetWait = 30
	for _, at := range times {
		w.batch(at, 10, 1000, 5)
	}
	return w
}

func TestBatchesOnAPeriodAreForecastUntilOneFailsToCome(t *testing.T) {
	w := hurried(0, 900, 1800, 2700).until(1500)
	w.waits = nil
	assert.True(t, w.until(3300).inTime(), w)
	w.until(4200).peak = 0
	assert.LessOrEqual(t, w.until(9000).peak, 2)
}

func TestNoForecastComesOfChanceOrWithTimeToReact(t *testing.T) {
	calm := hurried(0, 900, 1800)
	calm.settings.TargetWait = 140
	for _, w := range []*world{hurried(0, 700, 1600), calm} {
		w.until(2300).peak = 0
		assert.LessOrEqual(t, w.until(6000).peak, 2)
	}
}

func TestScheduledJobsAreForecast(t *testing.T) {
	w := hurried(600)
	w.tells(func(d *Depth) {
		if in := warmUp + 605 - w.now; in > 0 && in < 600 {
			d.Due = []Due{{In: in, Jobs: 1000}}
		}
	})
	assert.LessOrEqual(t, w.until(450).desired, 2, "not before they are a start-up away")
	assert.True(t, w.until(1200).inTime(), w)
}

func TestOneLongJobGetsNoSpareInstance(t *testing.T) {
	w := newWorld()
	w.slots, w.settings.Slots, w.settings.TargetWait = 1, 1, 30
	assert.Equal(t, 1, w.batch(0, 0, 1, 600).until(500).peak, w)
}

func TestALateFleetDoesNotGrowAgainAsItsNewInstancesBegin(t *testing.T) {
	s, at, ended := New(Settings{TargetWait: 280, Interval: 10, Startup: 200, Slots: 8, Min: 1, Watcher: true}), 0.0, 0.0
	read := func(queued, running, jobsEnded float64) Size {
		at, ended = at+10, ended+jobsEnded
		return s.Observe(Read{At: at, Queues: []Depth{{Queued: queued, Running: running, Oldest: min(queued, 400), Ended: ended, EndedKnown: true}}})
	}
	for at < warmUp {
		read(0, 4, 40)
	}
	var asked Size
	for i := range 22 {
		asked = read(9000-80*float64(i), 8, 80)
	}
	running := 8 * float64(asked.Instances)
	assert.LessOrEqual(t, read(7240-running, running, 80).Instances, asked.Instances*5/4)
}
