package sizer

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLatenessHasTheLastWord(t *testing.T) {
	// The store says that jobs take 10 ms, and nothing can correct it.
	w := newWorld().load(0, 9000, 60, 10)
	w.tells(func(d *Depth) { d.Ended, d.EndedKnown, d.JobDuration = 0, false, 0.01 })
	w.until(1500).waits = nil
	assert.True(t, w.until(1800).inTime(), w)
}

// atKnee has a database that gives no more throughput past 40 jobs at once.
func atKnee() *world {
	w := newWorld()
	w.speed = func(running float64) float64 { return min(40/running, 1) }
	return w
}

func TestABottleneckCostsLittleMoreThanTheBestFixedFleet(t *testing.T) {
	w := atKnee().steady(30, 10)
	for at := 0.0; at < 7200; at += 1800 {
		w.batch(at, 0, 1000, 10)
	}
	assert.Less(t, w.until(7200).minutes, 1.3*5*120, w)
	assert.InDelta(t, 5, w.troubles[AtBottleneck].Found, 3)
}

func TestACapIsNotForEver(t *testing.T) {
	w := atKnee().steady(30, 10).load(0, 9000, 30, 10).until(2400)
	assert.LessOrEqual(t, w.desired, 9)
	w.speed = nil
	assert.Greater(t, w.until(2400+900).peak, 9, w)
	assert.Empty(t, w.until(2400 + 1500).troubles[NotFollowing])
	assert.Less(t, w.size.Overdue, 1.0, w)
}

func TestACutThatLosesThroughputIsTakenBack(t *testing.T) {
	// Jobs become four times as long just as the fleet grows fourfold, which looks like a bottleneck.
	w := newWorld().steady(30, 2).batch(0, 0, 3000, 2).until(85)
	w.speed = func(float64) float64 { return 0.25 }
	w.until(700)
	assert.Contains(t, w.troubles, AtBottleneck)
	assert.False(t, w.size.Bottleneck)
	assert.GreaterOrEqual(t, w.desired, 15, w)
}

func TestAYoungWorkerAdoptsTheCapOfItsElders(t *testing.T) {
	s := New(Settings{TargetWait: 140, Interval: 10, Startup: 60, Slots: 8})
	var size Size
	for at := 0.0; at <= maturity+60; at += 10 {
		running := 160.0
		if at > 20 {
			running = 40
		}
		size = s.Observe(Read{At: at, Queues: []Depth{{Queued: 2000 - at, Running: running, Oldest: 200 + at, Ended: 4 * at, EndedKnown: true}}})
		assert.Equal(t, at >= maturity, size.Known)
	}
	assert.Equal(t, []any{5, Bottleneck}, []any{size.Instances, size.Reason})
}

func TestAQueueThatNobodyServesAddsNothing(t *testing.T) {
	alone := newWorld().steady(28, 60).until(3600)
	w := newWorld().steady(28, 60).beside(Depth{Name: "b", Queued: 600, Oldest: 9000}).until(3600)
	assert.Equal(t, alone.minutes, w.minutes)
	assert.Equal(t, "b", w.troubles[QueueUnserved].Queue)
	assert.Zero(t, w.size.Overdue)
}

func TestTheStoreCanSayThatNobodyServesAQueue(t *testing.T) {
	w := newWorld().beside(Depth{Name: "b", Queued: 600, Oldest: 9000, WorkersKnown: true}).countingWorkers(1).until(0)
	assert.Equal(t, 1, w.desired)
	assert.Contains(t, w.troubles, QueueUnserved)
}

func TestAnUnservedQueueGetsOneTryFromZeroAndThenOneInstanceAnHour(t *testing.T) {
	w := asleep().beside(Depth{Name: "b", Queued: 600, Oldest: 9000})
	assert.Equal(t, 10, w.until(0).desired)
	assert.Zero(t, w.until(1200).desired)
	w.peak, w.minutes = 0, 0
	assert.Equal(t, 1, w.until(6000).peak)
	assert.Less(t, w.minutes, 20.0)
}

func TestAFleetWhoseWorkersCannotStartStaysAwake(t *testing.T) {
	w := asleep().batch(0, 0, 5, 1).batch(1800, 0, 500, 1).until(1500)
	w.room = 0
	assert.Equal(t, 1, w.until(4000).desired)
	w.room = math.MaxInt
	assert.Empty(t, w.until(4300).queue)
}

func TestJobsThatNobodyCanClaimAddNothing(t *testing.T) {
	for _, stuck := range []float64{1, 600} {
		w := newWorld().steady(10, 5)
		w.tells(func(d *Depth) { d.Queued, d.Oldest = d.Queued+stuck, 9000+w.now }).until(1800)
		assert.Equal(t, 2, w.peak, w)
		assert.Zero(t, w.size.Overdue)
	}
}

func TestEmptyQueuesChangeNothing(t *testing.T) {
	var empty []Depth
	for i := range maxQueues + 200 {
		empty = append(empty, Depth{Name: fmt.Sprint("0-", i), EndedKnown: true})
	}
	alone, w := newWorld().batch(0, 0, 1000, 5).until(300), newWorld().batch(0, 0, 1000, 5)
	w.edit = func(read *Read) bool { // they come first, and the queue is listed only with jobs
		if own := read.Queues[0]; own.jobs() > 0 {
			read.Queues = slices.Concat(empty, []Depth{own})
		} else {
			read.Queues = empty
		}
		return true
	}
	assert.True(t, w.until(300).inTime(), w)
	assert.LessOrEqual(t, w.peak, alone.peak+2)
}

func TestWhatWasLearnedSurvivesSleepAndAnOutage(t *testing.T) {
	w := asleep()
	for at := 0.0; at < 6000; at += 1200 {
		w.batch(at, 0, 1000, 5)
	}
	w.edit = func(read *Read) bool { return read.At < warmUp+3510 || read.At > warmUp+3590 }
	assert.Zero(t, w.until(1190).desired)
	w.waits, w.peak = nil, 0
	assert.True(t, w.until(6000).inTime(), w)
	assert.LessOrEqual(t, w.peak, 16)
}

func TestAfterAGapAWatcherKeepsItsFleetAndAWorkerLearnsItAnew(t *testing.T) {
	for _, watcher := range []bool{true, false} {
		w := newWorld().load(-warmUp, 50, 80, 1)
		w.settings.Watcher = watcher
		w.edit = func(read *Read) bool { return read.At < warmUp || read.At > warmUp+1000 }
		before := w.until(0).desired
		assert.Equal(t, before, w.until(1060).desired)
		assert.Equal(t, watcher, w.size.Known)
		assert.Equal(t, 1, w.until(1500).desired)
	}
}

func TestLongJobsAreLeftToEnd(t *testing.T) {
	w := newWorld().batch(0, 0, 400, 3600).until(5000)
	assert.Equal(t, []any{50, 1}, []any{w.peak, w.desired})
	assert.LessOrEqual(t, w.interrupted, 8.0)
}

func TestJobsThatWereJustTakenCauseNoScaleIn(t *testing.T) {
	w := newWorld().batch(0, 0, 400, 60)
	w.tells(func(d *Depth) {
		for _, started := range w.starts[max(len(w.starts)-10, 0):] {
			d.Running -= started
		}
	})
	for at, size := 0.0, 0; at < 150; at += 10 {
		assert.GreaterOrEqual(t, w.until(at).desired, size, "at %g s", at)
		size = w.desired
	}
	assert.Zero(t, w.until(600).interrupted)
}

// shrinksAfter is how long a fleet outlasts half of its load.
func shrinksAfter(length float64, edit func(*Settings)) (seconds float64) {
	w := newWorld().load(-warmUp, 1800, 200, length).steady(200, length)
	w.initial *= 2
	edit(&w.settings)
	for before := w.until(1800).desired; w.until(1800+seconds).desired >= before; {
		seconds += 10
	}
	return seconds
}

func TestAFleetIsHeldForWhatAStopWouldCost(t *testing.T) {
	asIs := func(*Settings) {}
	assert.Less(t, shrinksAfter(2, asIs), 120.0)
	assert.Greater(t, shrinksAfter(2, asIs), 50.0)
	assert.Greater(t, shrinksAfter(60, asIs), 600.0)
	assert.Less(t, shrinksAfter(60, func(s *Settings) { s.Drains = true }), 180.0)
	assert.Less(t, shrinksAfter(60, func(s *Settings) { s.PlatformHold = 300 }), shrinksAfter(60, asIs))
	assert.Greater(t, shrinksAfter(2, func(s *Settings) { s.Hold = 1000 }), 1000.0)
}

func TestASmallSavingIsNotWorthAStop(t *testing.T) {
	w := newWorld().tellingSlots(1).steady(350, 2).load(-warmUp, 600, 40, 2)
	w.initial = 50
	before := w.until(600).desired
	assert.Equal(t, before, w.until(1800).desired)
}

func TestAYoungSizerOnlyGrowsAFleet(t *testing.T) {
	w := newWorld().steady(4, 5)
	w.initial = 20
	assert.Equal(t, 20, w.until(maturity-warmUp).desired)
	assert.Equal(t, 1, w.until(0).desired)

	w = newWorld().batch(-warmUp, 0, 9000, 2)
	assert.False(t, w.until(70-warmUp).size.Known, "what others asked for may be starting")
	assert.Greater(t, w.until(110-warmUp).desired, 20)
}

func TestZeroNeedsMinutesOfQuietAndOneJobWakes(t *testing.T) {
	w := asleep().batch(0, 0, 1, 2)
	assert.Zero(t, w.until(0).peak, "it never woke the fleet that it found asleep")
	assert.Equal(t, 1, w.until(30).desired)
	assert.Equal(t, 1, w.until(500).desired)
	assert.Zero(t, w.until(600).desired)
	assert.Equal(t, 1, w.peak)
}

func TestInstancesThatAreStillDrainingAreAskedForOnTop(t *testing.T) {
	regrown := func(drains bool) int {
		w := newWorld().steady(8, 600).batch(0, 0, 72, 600).batch(960, 0, 72, 600)
		w.settings.Drains = drains
		return w.until(1000).desired
	}
	assert.Greater(t, regrown(true), regrown(false)+4)
}

func TestInstancesThatHaveFinishedDrainingAreNot(t *testing.T) {
	regrown := func(drains bool) int {
		w := newWorld().batch(0, 0, 72, 600).batch(1500, 0, 72, 600)
		w.settings.Drains = drains
		return w.until(1540).desired
	}
	assert.Equal(t, regrown(false), regrown(true))
}
