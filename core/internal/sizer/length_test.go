package sizer

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestKnowingALengthNeverDoesWorse(t *testing.T) {
	unknown := newWorld().batch(0, 0, 400, 600).until(1200)
	stated := newWorld().batch(0, 0, 400, 600)
	stated.settings.JobDuration = 600
	assert.True(t, unknown.inTime(), unknown)
	assert.LessOrEqual(t, stated.until(1200).p95(), unknown.p95())
}

func TestOneQuickJobSaysLittleOfThoseBehindIt(t *testing.T) {
	w := newWorld().batch(-1, 0, 1, 0.1).batch(0, 0, 400, 600).until(1200)
	assert.LessOrEqual(t, w.p95(), 200.0)
}

func TestAWrongLengthIsCorrected(t *testing.T) {
	told := newWorld().batch(0, 0, 3000, 3).until(600)
	for _, stated := range []float64{0.3, 30} {
		w := newWorld().batch(0, 0, 3000, 3)
		w.settings.JobDuration = stated
		assert.True(t, w.until(600).inTime(), w)
		assert.Less(t, w.minutes, 1.2*told.minutes)
		assert.InEpsilon(t, 3, w.troubles[WrongJobDuration].Found, 0.3)
	}
}

func TestJobsThatBecomeLongerStayInTime(t *testing.T) {
	w := newWorld().load(-warmUp, 600, 20, 5).load(600, 3600, 80, 20).until(2400)
	assert.True(t, w.inTime(), w)
	assert.NotContains(t, w.troubles, AtBottleneck)
}

func TestAStallIsNotALongerJob(t *testing.T) {
	w := newWorld().steady(30, 1)
	before := w.until(600).desired
	w.speed, w.peak = func(float64) float64 { return 0 }, 0
	w.until(645).speed = nil
	assert.True(t, w.until(1200).inTime(), w)
	assert.LessOrEqual(t, w.peak, before+3)
}

func TestOneSlowJobBlocksItsSlotAndNoMore(t *testing.T) {
	w := newWorld()
	w.slots, w.settings.Slots = 1, 1
	w.steady(0.6, 0.2).batch(300, 0, 1, 1200).until(1200)
	assert.True(t, w.inTime(), w)
	assert.LessOrEqual(t, w.peak, 8)
}

func TestTheStoresLengthIsUsedUntilOneIsMeasured(t *testing.T) {
	w := newWorld().tells(func(d *Depth) { d.JobDuration = 600 }).batch(0, 0, 400, 600).until(10)
	assert.Equal(t, Estimate{600, FromStore}, w.size.Queues[0].Job)
	assert.Equal(t, 50, w.size.Instances)
}

func TestALineKeepsItsJobsAndTheirAgesInBoundedMemory(t *testing.T) {
	var l line
	for at := range 1000 {
		l.join(float64(at), 2)
	}
	assert.Len(t, l, maxCohorts)
	assert.InDelta(t, 500.5, l.olderThan(1000, 0).mean(), 1e-6)
	assert.InEpsilon(t, 200*950, l.leave(1000, 200), 0.02)
	assert.InDelta(t, 1800, l.jobs(), 1e-6)
}

func TestLongJobsAfterShortOnesAreNoticedInOneSlot(t *testing.T) {
	w := newWorld()
	w.slots, w.settings.Slots, w.settings.TargetWait = 1, 1, 180
	w.batch(0, 0, 500, 1).until(300).waits = nil
	assert.True(t, w.batch(300, 0, 16, 40).until(1200).inTime(), w)
}

func TestWhatWasAskedForOnAnOverstatedLengthIsTakenBack(t *testing.T) {
	w := newWorld().batch(0, 0, 2000, 8)
	w.settings.JobDuration = 80
	assert.Equal(t, 100, w.until(25).desired)
	assert.Less(t, w.until(50).desired, 50)
}

func TestJobsThatHaveJustBegunAreNotTakenForBriefOnes(t *testing.T) {
	s := New(Settings{TargetWait: 180, Interval: 10, Startup: 60, Watcher: true})
	read := func(at, queued, running, ended, workers float64) Size {
		return s.Observe(Read{At: at, Queues: []Depth{{Queued: queued, Running: running, Ended: ended, EndedKnown: true, Workers: workers, WorkersKnown: true}}})
	}
	for at := 0.0; at < 500; at += 10 {
		read(at, 0, 0, 0, 0)
	}
	for at := 500.0; at < 540; at += 10 {
		read(at, 1000, 0, 0, 0)
	}
	assert.Equal(t, guessedInstances, read(540.01, 932, 20, 16, 10).Instances)
}

func TestTheSlowTailOfABatchSaysNothingOfTheNext(t *testing.T) {
	s, at := New(Settings{TargetWait: 140, Interval: 10, Startup: 60, Slots: 1, Watcher: true}), 0.0
	read := func(running, ended float64) Size {
		at += 10
		return s.Observe(Read{At: at, Queues: []Depth{{Running: running, Ended: ended, EndedKnown: true}}})
	}
	for i := range 60 {
		read(10, float64(50*(i+1))) // jobs of 2 s
	}
	for range 5 {
		read(2, 3050)
	}
	read(1, 3051)
	assert.Less(t, read(1, 3051).Queues[0].Job.Value, 5.0)
}

// afterShortJobs has a fleet of one slot measure jobs of 2 s. Then one of a minute is followed by another, as hundreds more arrive.
func afterShortJobs() (read func(queued, running, ended float64) Size, size Size) {
	s, at, total := New(Settings{TargetWait: 140, Interval: 10, Startup: 60, Slots: 1, Min: 1, Watcher: true}), 0.0, 0.0
	read = func(queued, running, ended float64) Size {
		at, total = at+10, total+ended
		return s.Observe(Read{At: at, Queues: []Depth{{Queued: queued, Running: running, Ended: total, EndedKnown: true}}})
	}
	for at < warmUp {
		read(0, 1, 5)
	}
	for i := range 11 {
		size = read(75*float64(i+1), 1, float64(i%6/5))
	}
	return read, size
}

func TestTwoSlowJobsDoNotSpeakForHundreds(t *testing.T) {
	_, size := afterShortJobs()
	assert.Greater(t, size.Queues[0].Job.Value, 50.0)
	assert.Equal(t, 2+2*guessedInstances, size.Instances)
}

func TestALoadThatRestedOnAnOverstatedLengthIsNotHeld(t *testing.T) {
	read, before := afterShortJobs()
	assert.Less(t, read(100, 1, 60).Instances, before.Instances*2/3)
}
