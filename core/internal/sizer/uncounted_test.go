package sizer

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func onlyCounts(d *Depth) { d.Ended, d.EndedKnown, d.Oldest = 0, false, 0 }

func TestWithoutAnEndedCountTheDrainBoundsTheLength(t *testing.T) {
	w := newWorld().tells(onlyCounts)
	w.batch(0, 0, 5000, 0.5).until(900)
	assert.True(t, w.inTime(), w)
	assert.LessOrEqual(t, w.peak, 12)
}

func TestACountThatNeverMovesIsNoCount(t *testing.T) {
	w := newWorld().tells(func(d *Depth) { d.Ended = 7 }).batch(0, 0, 5000, 0.5).until(900)
	assert.LessOrEqual(t, w.peak, 12, w)
}

func TestAGapInTheReadsIsNotALongerJob(t *testing.T) {
	s := New(Settings{TargetWait: 900, Interval: 10, Startup: 60, Slots: 8, Watcher: true})
	s.Observe(Read{At: 0, Queues: []Depth{{Queued: 400, Running: 8}}})
	size := s.Observe(Read{At: 330, Queues: []Depth{{Queued: 440, Running: 8}}})
	assert.LessOrEqual(t, size.Instances, 20)
}

func TestLongJobsAfterShortOnesAreNoticedWithoutAnEndedCount(t *testing.T) {
	w := newWorld().tells(onlyCounts)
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

func TestCountsThatStandStillByChanceAreNotALongerJob(t *testing.T) {
	s, at := New(Settings{TargetWait: 300, Interval: 10, Startup: 60, Slots: 2, JobDuration: 0.2, Min: 4, Watcher: true}), 0.0
	read := func(queued float64) Size {
		at += 10
		return s.Observe(Read{At: at, Queues: []Depth{{Queued: queued, Running: 8}}})
	}
	for i := range 60 {
		read(5000 + float64(i%2*20))
	}
	for range 3 {
		size := read(5030)
		assert.Equal(t, 0.2, size.Queues[0].Job.Value)
		assert.LessOrEqual(t, size.Instances, 5)
	}

	assert.Greater(t, read(5030).Queues[0].Job.Value, 5.0)
	size := read(5060)
	assert.Equal(t, 0.2, size.Queues[0].Job.Value, "more came than long jobs would leave room for")
	assert.LessOrEqual(t, size.Instances, 5)
}

func TestAWaveOfEndsDoesNotMakeJobsSeemBrief(t *testing.T) {
	read := bareReads()
	for range 5 {
		read(4000, 800)
	}
	assert.Equal(t, Unknown, read(3200, 800).Queues[0].Job.From, "they ended within ten seconds, but began long before")
	assert.GreaterOrEqual(t, read(2400, 800).Queues[0].Job.Value, 20.0, "only the second wave is known to have taken so little")
}

func TestInstancesThatEmptiedTheQueueUnseenDoNotMakeJobsSeemBrief(t *testing.T) {
	read := bareReads()
	for i := range 12 {
		read(100+30*float64(i), 2)
	}
	assert.Equal(t, Unknown, read(0, 2).Queues[0].Job.From)
}

func TestAPurgeDoesNotMakeJobsSeemBrief(t *testing.T) {
	read := bareReads()
	for i := range 20 { // jobs of 10 s
		read(100_000-8*float64(i), 8)
	}
	read(0, 8)
	assert.GreaterOrEqual(t, read(400, 8).Queues[0].Job.Value, 10.0)
}

func TestABoundAllowsForLuck(t *testing.T) {
	bound := func(jobs float64) float64 {
		var b drainBound
		b.note(0, Depth{Queued: jobs}, Work{jobs / 2, jobs / 2})
		b.note(10, Depth{Queued: jobs / 2}, Work{jobs / 2, jobs / 2})
		return b.lowest.mean()
	}
	assert.InDelta(t, 1.46, bound(drainJobs), 0.01)
	assert.InDelta(t, 1.025, bound(10_000), 0.01)
}

func TestASurgeOfJobsOfUnknownLengthBuysAGuess(t *testing.T) {
	w := newWorld().tells(onlyCounts)
	w.slots, w.settings.Slots = 2, 2
	w.steady(1.5, 0.3).load(300, 2000, 12, 0.3).until(380)
	assert.Equal(t, Guessed, w.size.Queues[0].Job.From)
	assert.Equal(t, 2+guessedInstances, w.peak, w)
	assert.True(t, w.until(1800).inTime(), w)
}

func TestALooseBoundBuysByTheJobsBehindIt(t *testing.T) {
	read, size := bareReads(), Size{}
	for i := range 20 { // arrivals nearly match the ends, so the bound is 10 s
		size = read(8000-10*float64(i), 8)
	}
	assert.InDelta(t, 75, size.Instances, 15)
}

func TestABoundUnderAStatedLengthBuysAllThatItNeeds(t *testing.T) {
	s, size := New(Settings{TargetWait: 180, Interval: 10, Startup: 60, Slots: 1, JobDuration: 20, Watcher: true}), Size{}
	for i := range 10 {
		size = s.Observe(Read{At: 10 * float64(i), Queues: []Depth{{Queued: 8000 - 10*float64(i), Running: 8}}})
	}
	assert.Greater(t, size.Instances, 1000)
}

func TestLongJobsThatStandStillAreWitnesses(t *testing.T) {
	w := newWorld().tells(onlyCounts).batch(0, 0, 400, 600)
	assert.True(t, w.until(1200).inTime(), w)
}

func TestMoreArrivalsDoNotUndoSlowJobsThatWereSeenToEnd(t *testing.T) {
	s, size := New(Settings{TargetWait: 180, Interval: 10, Startup: 60, Slots: 1, JobDuration: 1, Watcher: true}), Size{}
	for i, queued := range []float64{0, 15, 15, 15, 15, 15, 14, 14, 14, 60} {
		size = s.Observe(Read{At: 10 * float64(i), Queues: []Depth{{Queued: queued, Running: min(queued, 1)}}})
	}
	assert.Greater(t, size.Queues[0].Job.Value, 20.0)
}

func TestSlowJobsStaySlowWhenTheirCountIsLost(t *testing.T) {
	s, at := New(Settings{TargetWait: 180, Interval: 10, Startup: 60, Slots: 2, Watcher: true}), 0.0
	read := func(queued, running, ended float64) Size {
		at += 10
		return s.Observe(Read{At: at, Queues: []Depth{{Queued: queued, Running: running, Ended: ended, EndedKnown: true}}})
	}
	for i := range 60 { // jobs of 1 s
		read(0, 2, 20*float64(i+1))
	}
	for i := range 10 { // jobs of 40 s
		ended := 2 * float64(i/4)
		read(30-ended, 2, 1200+ended)
	}
	for range 6 { // workers have prefetched the rest, so the count seems to have frozen
		size := read(0, 6, 1204)
		assert.Greater(t, size.Queues[0].Job.Value, 20.0)
		assert.GreaterOrEqual(t, size.Instances, 3)
	}
}

func TestAReadThatComesAMomentLateDoesNotMakeNewJobsSeemBrief(t *testing.T) {
	s := New(Settings{TargetWait: 180, Interval: 10, Startup: 60, Watcher: true})
	for at := 0.0; at < 540; at += 10 {
		s.Observe(Read{At: at, Queues: []Depth{{Queued: 1000 * math.Floor(at/500), WorkersKnown: true}}})
	}
	size := s.Observe(Read{At: 540.003, Queues: []Depth{{Queued: 962, Running: 4, Workers: 10, WorkersKnown: true}}})
	assert.Equal(t, Unknown, size.Queues[0].Job.From)
	assert.Equal(t, guessedInstances, size.Instances)
}
