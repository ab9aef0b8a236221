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

func TestWithoutAnEndedCountTheDrainBoundsTheLength(t *testing.T) {
	w := newWorld().tells(func(d *Depth) { d.Ended, d.EndedKnown, d.Oldest = 0, false, 0 })
	w.batch(0, 0, 5000, 0.5).until(900)
	assert.True(t, w.inTime(), w)
	assert.LessOrEqual(t, w.peak, 12)
}

func TestACountThatNeverMovesIsNoCount(t *testing.T) {
	w := newWorld().tells(func(d *Depth) { d.Ended = 7 }).batch(0, 0, 5000, 0.5).until(900)
	assert.LessOrEqual(t, w.peak, 12, w)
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

func TestAGapInTheReadsIsNotALongerJob(t *testing.T) {
	s := New(Settings{TargetWait: 900, Interval: 10, Startup: 60, Slots: 8, Watcher: true})
	s.Observe(Read{At: 0, Queues: []Depth{{Queued: 400, Running: 8}}})
	size := s.Observe(Read{At: 330, Queues: []Depth{{Queued: 440, Running: 8}}})
	assert.LessOrEqual(t, size.Instances, 20)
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

func TestLongJobsAfterShortOnesAreNoticedWithoutAnEndedCount(t *testing.T) {
	w := newWorld().tells(func(d *Depth) { d.Ended, d.EndedKnown, d.Oldest = 0, false, 0 })
	w.slots, w.startup, w.initial = 1, 30, 0
	w.settings.Slots, w.settings.Min, w.settings.TargetWait = 0, 0, 180
	w.batch(0, 0, 500, 1).until(260)
	assert.Equal(t, Measured, w.size.Startup.From, "the first job shows the start-up")

	w.waits, w.peak = nil, 0
	assert.True(t, w.batch(260, 0, 16, 50).until(900).inTime(), w)
	assert.LessOrEqual(t, w.peak, 10, w)
	assert.Zero(t, w.interrupted, w)
}

// bareReads gives a sizer the queued and running jobs of a store that tells nothing else, every 10 s after it has fallen asleep.
func bareReads() func(queued, running float64) Size {
	s, at := New(Settings{TargetWait: 180, Interval: 10, Startup: 60, Watcher: true}), 0.0
	read := func(queued, running float64) Size {
		at += 10
		return s.Observe(Read{At: at, Queues: []Depth{{Queued: queued, Running: running}}})
	}
	for at < warmUp {
		read(0, 0)
	}
	return read
}

func TestInferredEndsDoNotMakeLongJobsSeemBrief(t *testing.T) {
	read := bareReads()
	for _, queued := range []float64{500, 500, 500, 500} {
		read(queued, 0)
	}
	for _, queued := range []float64{400, 300, 200, 100, 0} { // jobs of 1 s
		read(queued, min(queued, 10))
	}
	for range 15 {
		read(0, 0)
	}
	for _, queued := range []float64{15, 15, 15, 15, 14} { // jobs of 40 s
		read(queued, 1)
	}
	assert.Greater(t, read(14, 1).Queues[0].Job.Value, 20.0)
	for _, queued := range []float64{14, 14, 13, 13, 13} {
		read(queued, 1)
	}
	assert.Greater(t, read(0, 14).Queues[0].Job.Value, 20.0, "or the instances that have just taken them would be stopped")
}

func TestAnInstanceThatHadNotYetStoppedTimesNoStart(t *testing.T) {
	read := bareReads()
	read(1, 0)
	assert.Equal(t, FromSetting, read(0, 1).Startup.From)
	assert.Equal(t, FromSetting, read(0, 1).Startup.From)
}
