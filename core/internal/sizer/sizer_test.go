package sizer

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const none = -1

// A story has 8 slots at 0.7, a lead of 80 s and 60 s to drain a backlog.
type story struct {
	*Sizer
	read  Read
	size  Size
	ended map[string]float64
}

func newStory(edit func(*Settings)) *story {
	settings := Settings{TargetWait: 140, Startup: 60, Hold: 300, Interval: 10, Slots: 8, Utilization: 0.7}
	if edit != nil {
		edit(&settings)
	}
	s := &story{Sizer: New(settings), ended: map[string]float64{}}
	s.read.At = -10
	return s
}

// A state is a queue whose running jobs last so many seconds each, or never end with 0.
type state struct {
	Depth
	lasts float64
}

func busy(running, lasts float64) state {
	return state{Depth{Running: running, EndedKnown: true}, lasts}
}

func (q state) behind(queued, oldest float64) state {
	q.Queued, q.Oldest = queued, oldest
	return q
}

func (q state) uncounted() state {
	q.EndedKnown = false
	return q
}

func (q state) capped() state {
	q.Capped = true
	return q
}

// after makes one read, of the queues "a", "b" and so on.
func (s *story) after(seconds float64, queues ...state) (instances int) {
	s.read.At, s.read.Queues = s.read.At+seconds, map[string]Depth{}
	for i, q := range queues {
		name := string(rune('a' + i))
		if q.lasts > 0 {
			busyFor := seconds
			if q.Oldest > 0 && s.size.Queues == nil { // the queue was empty until the backlog came
				busyFor = min(seconds, q.Oldest)
			}
			s.ended[name] += q.Running * busyFor / q.lasts
		}
		q.Ended = s.ended[name]
		s.read.Queues[name] = q.Depth
	}
	var known bool
	if s.size, known = s.Observe(s.read); !known {
		return none
	}
	return s.size.Instances
}

// during reads every ten seconds, and returns the last size.
func (s *story) during(seconds int, queues ...state) (instances int) {
	for range seconds / 10 {
		instances = s.after(10, queues...)
	}
	return instances
}

func TestASteadyLoadGetsItsUtilisation(t *testing.T) {
	for _, lasts := range []float64{0.01, 1, 60, 600, 7200} {
		assert.Equal(t, 18, newStory(nil).during(3600, busy(100, lasts)), lasts)
		assert.Equal(t, 18, newStory(nil).during(3600, busy(100, lasts).uncounted()), lasts)
	}
}

func TestUnevenReadsGiveTheSameLengthAndSize(t *testing.T) {
	for _, lasts := range []float64{0.05, 5, 200} {
		s, random := newStory(nil), rand.New(rand.NewPCG(1, 1))
		for range 200 {
			s.after(0.01+60*random.Float64()*random.Float64(), busy(100, lasts))
		}
		assert.Equal(t, 18, s.size.Instances)
		assert.InEpsilon(t, lasts, s.size.Queues[0].JobSeconds, 0.01)
	}
}

func TestABacklogCountsByTheLengthOfItsJobs(t *testing.T) {
	// Eight running jobs, and a share d / (d + T) of a slot for each queued one.
	for _, c := range []struct {
		queued, lasts, target float64
		want                  int
	}{{100_000, 0.01, 140, 4}, {20_000, 1, 140, 42}, {20_000, 1, 700, 6}, {20_000, 1, 30, 121}, {404, 60, 140, 27}} {
		s := newStory(func(s *Settings) { s.TargetWait = c.target })
		s.during(310, busy(8, c.lasts))
		assert.Equal(t, c.want, s.after(10, busy(8, c.lasts).behind(c.queued, 10)), c)
		assert.Equal(t, Backlog, s.size.Reason)
	}
}

func TestInstancesThatAreStartingAreNotAskedForAgain(t *testing.T) {
	s := newStory(nil)
	s.during(310, busy(8, 1))
	for tick := range 8 {
		assert.Equal(t, 42, s.after(10, busy(8, 1).behind(20_000, 10+10*float64(tick))), tick)
	}
	assert.Less(t, s.size.Queues[0].Left, 1.0)
	// They come in the last moments of an interval, in which few jobs have ended.
	assert.Equal(t, 42, s.after(10, busy(336, 4).behind(18_912, 90)))
	assert.Equal(t, 2, s.after(10, busy(0, 0)), "a batch is not held as a load")
}

func TestAGrowingBacklogGetsMoreThanABatchOfItsLength(t *testing.T) {
	size := func(queued ...float64) (instances int) {
		s := newStory(nil)
		s.during(600, busy(32, 10))
		for i, jobs := range queued {
			instances = s.after(10, busy(32, 10).behind(jobs, 8*float64(i+1)))
		}
		return instances
	}
	assert.Greater(t, size(100, 200, 300, 400), size(400, 400, 400, 400)+10)
}

func TestAJobThatWaitsOnlyForAPollIsNoBacklog(t *testing.T) {
	s := newStory(nil)
	assert.Equal(t, 8, s.during(600, busy(40, 5).behind(500, 2.9)))
	assert.False(t, s.size.Backlog)

	s = newStory(func(s *Settings) { s.JobDuration = 5 })
	assert.Equal(t, 8, s.during(600, busy(40, 5).uncounted().behind(23, 0)))
	assert.False(t, s.size.Backlog, "without ages, the last of 23 waits under 3 s")
	s.after(10, busy(40, 5).uncounted().behind(24, 0))
	assert.True(t, s.size.Backlog)
}

func TestWhereTheLengthComesFrom(t *testing.T) {
	length := func(stated float64, own Work, q state) Terms {
		s := newStory(func(s *Settings) { s.JobDuration = stated })
		s.read.Own = map[string]Work{"unnamed": own}
		s.during(600, q)
		return s.size.Queues[0]
	}
	for want, got := range map[string]Terms{
		"2 store":      length(4, Work{10, 30}, busy(8, 2)),
		"3 worker":     length(4, Work{10, 30}, busy(8, 2).uncounted()),
		"4 setting":    length(4, Work{}, busy(8, 2).uncounted()),
		"3600 unknown": length(0, Work{}, busy(8, 2).uncounted()),
	} {
		assert.Equal(t, want, fmt.Sprintf("%.4g %s", got.JobSeconds, got.JobOrigin))
	}
}

func TestAWorkersShortJobsDoNotHideLongOnesThatHaveNotEnded(t *testing.T) {
	s := newStory(nil)
	s.read.Own = map[string]Work{"a": {1000, 100}}
	s.during(310, busy(0, 0).uncounted())
	s.read.Busy = 8
	s.during(60, busy(8, 0).uncounted().behind(100, 0))
	assert.Greater(t, s.size.Queues[0].JobSeconds, 40.0)
}

func TestAResetOfTheEndedCountChangesNothing(t *testing.T) {
	s := newStory(nil)
	s.during(600, busy(100, 5))
	s.ended["a"] = 0
	for range 10 {
		assert.Equal(t, 18, s.after(10, busy(100, 5)))
		assert.InEpsilon(t, 5, s.size.Queues[0].JobSeconds, 0.01)
	}
}

func TestJobsThatEndUnseenAreShort(t *testing.T) {
	s := newStory(nil)
	s.during(310, busy(0, 0))
	s.ended["a"] = 700 // a worker that pauses between fetches often has nothing running
	assert.Equal(t, 1, s.after(10, busy(0, 0).behind(15_000, 9)))
}

func TestWithNoLengthEachJobGetsASlotWhileTheBacklogLasts(t *testing.T) {
	s := newStory(nil)
	s.during(310, busy(0, 0).uncounted())
	assert.Equal(t, 50, s.after(10, busy(8, 0).uncounted().behind(392, 0)))
	assert.Equal(t, 1, s.after(10, busy(0, 0).uncounted()))
}

func TestAGuessIsTakenBackOnceJobsProveShort(t *testing.T) {
	s := newStory(nil)
	s.during(310, busy(0, 0))
	require.Equal(t, 62, s.after(10, busy(8, 0).behind(492, 4)), "nearly a slot for each")
	assert.Less(t, s.after(10, busy(8, 5).behind(476, 14)), 20)
}

func TestACountThatStaysCappedIsTakenForMore(t *testing.T) {
	s := newStory(nil)
	s.during(310, busy(0, 0))
	var sizes []int
	for age := 5.0; age < 600; age += 10 {
		sizes = append(sizes, s.after(10, busy(40, 0.2).behind(10_000, age).capped()))
	}
	assert.Less(t, sizes[7], 10, "not before the first instances are at work")
	assert.Greater(t, sizes[14], 60)
	assert.Less(t, sizes[59], 17*5+1, "nor without bound")
	assert.Equal(t, Capped, s.size.Reason)
	assert.Equal(t, 1, s.during(20, busy(0, 0)))
}

func TestACappedCountWhoseJobsAreYoungIsBelieved(t *testing.T) {
	assert.Equal(t, 83, newStory(nil).during(3600, busy(500, 1).behind(10_000, 25).capped()))
}

func TestACappedCountWithoutAgesIsABacklog(t *testing.T) {
	s := newStory(nil)
	require.Equal(t, 90, s.during(600, busy(500, 1)))
	assert.Greater(t, s.during(600, busy(500, 1).behind(1000, 0).capped()), 90)
}

func TestLongJobsFromBeforeTheFirstReadKeepTheirFleet(t *testing.T) {
	for _, stated := range []float64{0, 600, 3600} {
		assert.Equal(t, 72, newStory(func(s *Settings) { s.JobDuration = stated }).during(310, busy(400, 0)), stated)
	}
}

func TestASurgeThatWasReleasedStaysReleased(t *testing.T) {
	s := newStory(nil)
	s.during(310, busy(8, 1))
	require.Equal(t, 42, s.after(10, busy(8, 1).behind(20_000, 10)))
	s.ended["a"] += 20_000
	require.Equal(t, 2, s.during(60, busy(0, 0)))
	assert.Equal(t, 2, s.during(60, busy(2, 0)))
}

func TestARareJobDoesNotOverruleAStatedLength(t *testing.T) {
	s := newStory(func(s *Settings) { s.JobDuration = 0.01 })
	for range 10 {
		s.ended["a"]++
		s.during(60, busy(0, 0))
	}
	assert.Equal(t, 3, s.after(10, busy(0, 0).behind(100_000, 5)))
}

func TestGapsInTheEndedCountDoNotLoseTheLength(t *testing.T) {
	backlog := busy(8, 0.1).behind(5000, 10)
	for name, lead := range map[string]func(*story) int{
		"one read": func(s *story) int {
			s.during(600, busy(8, 0.1))
			return s.after(10, backlog.uncounted())
		},
		"every other": func(s *story) int {
			for range 30 {
				s.after(10, busy(8, 0.1))
				s.after(10, busy(8, 0.1).uncounted())
			}
			return s.after(10, backlog)
		},
		"an empty queue left out": func(s *story) int {
			s.after(10, busy(1, 0.1))
			s.during(600)
			return s.after(10, backlog)
		},
	} {
		s := newStory(nil)
		assert.LessOrEqual(t, lead(s), 3, name)
		assert.InEpsilon(t, 0.1, s.size.Queues[0].JobSeconds, 0.05, name)
	}
}

func TestACountThatStandsStillWhileJobsLeaveIsNotBelieved(t *testing.T) {
	s := newStory(func(s *Settings) { s.JobDuration = 0.1 })
	for range 30 {
		s.after(10, busy(4, 0))
		s.after(10, busy(3, 0))
	}
	assert.Equal(t, 1, s.during(30, busy(4, 0).behind(2000, 10)))
	assert.Equal(t, FromSetting, s.size.Queues[0].JobOrigin)
}

func TestALongHoldBridgesAQuietSpell(t *testing.T) {
	s := newStory(func(s *Settings) { s.Hold = 3600 })
	s.during(600, busy(100, 1))
	s.ended["a"] += 100
	assert.Equal(t, 18, s.during(3500, busy(0, 0)))
	assert.Equal(t, 0, s.during(200, busy(0, 0)))
}

func TestASizeIsHeldAndShrinksOnlyInWorthwhileSteps(t *testing.T) {
	s := newStory(nil)
	s.during(600, busy(100, 1))
	assert.Equal(t, 18, s.during(1200, busy(89, 1)), "16 would do")
	assert.Equal(t, Held, s.size.Reason)
	assert.Equal(t, 18, s.during(290, busy(28, 1)))
	assert.Equal(t, 5, s.during(80, busy(28, 1)))
}

func TestAFleetKeepsTheInstancesThatItsRunningJobsFill(t *testing.T) {
	s := newStory(func(s *Settings) { s.Hold = 10 })
	s.during(600, busy(8, 1))
	// A batch finds spare instances. It is no lasting load, and no job waits.
	assert.Equal(t, 50, s.after(10, busy(400, 0)))
	assert.Equal(t, Held, s.size.Reason)
	assert.Less(t, s.size.Steady, 49.0)
}

func TestTheGaugeIsNotClamped(t *testing.T) {
	assert.Equal(t, 18, newStory(func(s *Settings) { s.Max = 4 }).during(600, busy(100, 1)))
}

func TestQueuesThatShareSlotsAddUpAndOthersCompete(t *testing.T) {
	size := func(perQueue map[string]QueueSettings, b state) int {
		s := newStory(func(s *Settings) { s.PerQueue = perQueue })
		s.during(600, busy(56, 600), busy(b.Running, b.lasts))
		return s.after(10, busy(56, 600), b)
	}
	assert.Equal(t, 15, size(nil, busy(28, 1)))
	assert.Equal(t, 10, size(map[string]QueueSettings{"b": {Slots: 8}}, busy(28, 1)))
	assert.Equal(t, 20, size(map[string]QueueSettings{"b": {Slots: 2}}, busy(28, 1)))

	backlog := busy(8, 1).behind(20_000, 10)
	assert.Equal(t, 7+42, size(nil, backlog), "short jobs do not count as the other queue's long ones")
	assert.Equal(t, 7+6, size(map[string]QueueSettings{"b": {TargetWait: 700}}, backlog))
}

func TestAYoungSizerSpeaksOnlyToGrowAFleet(t *testing.T) {
	s := newStory(nil)
	assert.Equal(t, none, s.during(80, busy(8, 1).behind(20_000, 30)), "others' instances may be starting")
	assert.Greater(t, s.after(10, busy(8, 1).behind(20_000, 30)), 30)

	s = newStory(nil)
	for range 30 {
		require.Equal(t, none, s.after(10, busy(100, 1).behind(1, 3600)))
	}
	assert.Equal(t, 18, s.after(10, busy(100, 1).behind(1, 3600)))
}

func TestAWorkerStartedForABatchDoesNotHoldItsFleet(t *testing.T) {
	s := newStory(nil)
	s.during(60, busy(400, 0))
	assert.Equal(t, 1, s.during(250, busy(0, 0)))
}

func TestAMinuteWithoutReadsIsBridged(t *testing.T) {
	for gap, want := range map[float64]int{70: 18, 80: none, -1: none} {
		s := newStory(nil)
		s.during(600, busy(100, 1))
		assert.Equal(t, want, s.after(gap, busy(100, 1)), gap)
	}
}

func TestZeroComesOnlyAfterMinutesOfNothing(t *testing.T) {
	for name, work := range map[string]func(*story){
		"queued":       func(s *story) { s.after(10, busy(0, 0).behind(1, 0.1)) },
		"running":      func(s *story) { s.during(600, busy(1, 0)); s.after(10, busy(0, 0)) },
		"ended":        func(s *story) { s.ended["a"]++; s.after(10, busy(0, 0)) },
		"its own job":  func(s *story) { s.read.Own = map[string]Work{"": {1, 1}}; s.after(10, busy(0, 0)) },
		"its own hold": func(s *story) { s.read.Holding = true; s.after(10, busy(0, 0)); s.read.Holding = false },
	} {
		s := newStory(nil)
		require.Equal(t, 0, s.during(310, busy(0, 0)))
		work(s)
		assert.Equal(t, 1, s.size.Instances, name)
		assert.Equal(t, 1, s.during(290, busy(0, 0)), name)
		assert.Equal(t, 0, s.after(10, busy(0, 0)), name)
	}
}

func TestAWatcherWaitsForAWorkersWordAndWakesNothing(t *testing.T) {
	s := newStory(func(s *Settings) { s.Watcher = true })
	for range 44 {
		require.Equal(t, none, s.after(10))
	}
	assert.Equal(t, 0, s.after(10))
	assert.Equal(t, 1, s.after(10, busy(0, 0).behind(1, 1)))
	assert.Equal(t, 1, s.during(430))
	assert.Equal(t, 0, s.after(10))
}

func TestOneJobAtATimeGetsOneInstance(t *testing.T) {
	s := newStory(func(s *Settings) { s.Slots = 1 })
	assert.Equal(t, 1, s.during(600, busy(1, 120)))
	assert.Equal(t, 3, s.during(600, busy(2, 120)))
}

func TestMemoryIsBoundedOverAWeek(t *testing.T) {
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	queues, random, before := make([]state, 50), rand.New(rand.NewPCG(1, 1)), heap()
	s := newStory(nil)
	for s.read.At < 7*24*3600 {
		for i := range queues {
			queues[i] = busy(float64(random.IntN(20)), 1+float64(i)).behind(float64(random.IntN(1000)), 10)
		}
		gap := 60.0
		if s.read.At > 7*24*3600-2*span { // the most that a queue keeps is from reads that come fast
			gap = minSpacing
		}
		s.after(gap, queues...)
	}
	assert.Less(t, heap()-before, 1<<20)
	runtime.KeepAlive(s)
}

func TestQueuesPastTheLimitStillCount(t *testing.T) {
	z, read := New(*newStory(nil).settings), Read{Queues: map[string]Depth{}}
	for i := range 5600 {
		read.Queues[fmt.Sprint("tenant-", i)] = Depth{Running: 1}
	}
	var size Size
	for ; read.At <= maturity; read.At += 60 {
		size, _ = z.Observe(read)
	}
	assert.Equal(t, 1000, size.Instances)
	assert.Len(t, z.queues, maxQueues+1)
}
