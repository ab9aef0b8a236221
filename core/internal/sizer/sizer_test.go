package sizer

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// wild draws settings and reads that no store would give, within what the sampler lets through.
type wild struct{ *rand.Rand }

func (w wild) amount() float64 {
	return []float64{0, 0, 1, math.Floor(20 * w.Float64()), math.Floor(math.Pow(1e6, w.Float64())), 9e18}[w.IntN(6)]
}

func (w wild) of(values ...float64) float64 { return values[w.IntN(len(values))] }

func (w wild) settings() Settings {
	return Settings{
		TargetWait: w.of(1, 140, 86400), Interval: w.of(10, 60), Startup: w.of(1, 60, 3600), JobDuration: w.of(0, 0.001, 86400),
		Slots: w.of(0, 1, 8), Hold: w.of(0, 0, 600), Utilization: w.of(0, 0, 0.01, 1), PlatformHold: w.of(0, 300),
		Min: w.IntN(2), Max: 100 * w.IntN(2), Drains: w.IntN(2) == 0, Watcher: w.IntN(2) == 0,
	}
}

// next changes a little of a read, so that estimates have time to form.
func (w wild) next(before Read) Read {
	read := Read{At: before.At + w.of(10, 10, 10, 10, 10, 10, 0, 1, 60, 1000), OwnWork: w.IntN(50) == 0, Unheard: w.IntN(50) == 0}
	if w.IntN(20) == 0 {
		return read
	}
	for i := range 3 {
		d := Depth{Name: fmt.Sprint(i)}
		if i < len(before.Queues) {
			d = before.Queues[i]
		}
		*[]*float64{&d.Queued, &d.Queued, &d.Running, &d.Running, &d.Oldest, &d.Ended, &d.Workers, &d.Slots, &d.JobDuration}[w.IntN(9)] = w.amount()
		*[]*bool{&d.Capped, &d.EndedKnown, &d.WorkersKnown}[w.IntN(3)] = w.IntN(3) == 0
		d.Ended, d.Due, d.Pool = d.Ended+w.of(0, 0, 1, 50), []Due{{w.of(0, 50, 600), w.amount()}}[:w.IntN(2)], fmt.Sprint(i*w.IntN(2))
		read.Queues = append(read.Queues, d)
	}
	return read
}

func TestTheSafetyRulesHoldOnWildReads(t *testing.T) {
	for seed := range uint64(150) {
		w := wild{rand.New(rand.NewPCG(seed, 0))}
		settings := w.settings()
		s, twin := New(settings), New(settings)
		var read Read
		var born, counted, worked float64
		for i := range 150 {
			if read = w.next(read); i == 0 {
				born, counted, worked = read.At, math.Inf(-1), read.At
			}
			size := s.Observe(read)
			if read.At-counted < minSpacing {
				continue
			}
			counted = read.At
			require.NotRegexp(t, `NaN|Inf`, fmt.Sprint(size), "seed %d, read %d", seed, i)
			require.Equal(t, size, twin.Observe(read), "seed %d: the same reads give the same size", seed)

			running := 0.0
			for _, d := range read.Queues {
				running += d.Running
			}
			if running > 0 || read.OwnWork {
				worked = read.At
			}
			if size.Known && size.Instances == 0 {
				require.GreaterOrEqual(t, read.At-worked, float64(quiet), "seed %d: zero needs minutes of quiet", seed)
			}
			if size.Known && read.At-born < maturity {
				require.True(t, size.Backlog && size.Instances > 0, "seed %d: a young sizer speaks only of a backlog", seed)
			}
		}
	}
}

// Whatever the jobs, the settings and the store, a fleet ends its work and then sleeps, with no more instances than jobs.
func TestEveryFleetFinishesAndSleeps(t *testing.T) {
	for seed := range uint64(60) {
		r, w := wild{rand.New(rand.NewPCG(seed, 1))}, asleep()
		w.slots, w.startup, w.settings.Slots = int(r.of(1, 8, 25)), int(r.of(10, 60, 240)), r.of(0, 8)
		w.settings.TargetWait, w.settings.JobDuration = r.of(10, 140, 900), r.of(0, 0.1, 600)
		if r.IntN(3) == 0 {
			w.tells(func(d *Depth) { d.Ended, d.EndedKnown, d.Oldest = 0, false, 0 })
		}
		if r.IntN(3) == 0 {
			w.tellingSlots(1)
		}
		jobs := int(r.of(1, 30, 300))
		w.batch(0, r.of(0, 60), jobs, r.of(0.1, 5, 300)).batch(r.of(100, 1500), 0, jobs, r.of(0.1, 5, 300)).until(7200)
		assert.Equal(t, []any{0, 0.0, 0}, []any{len(w.queue), w.running(), w.desired}, "seed %d: %s", seed, w)
		assert.LessOrEqual(t, float64(w.peak), 2*float64(jobs)*(1+spareShare)+1, "seed %d", seed)
	}
}

func TestAClockThatStepsBackMakesTheSizerYoung(t *testing.T) {
	w := newWorld().steady(20, 5).until(0)
	require.True(t, w.size.Known)
	assert.False(t, w.sizer.Observe(Read{At: 10}).Known)
}

func TestQueuesPastTheLimitAreCountedAsOne(t *testing.T) {
	s := New(Settings{TargetWait: 140, Interval: 10, Startup: 60, Slots: 10, JobDuration: 600})
	var read Read
	for i := range 2 * maxQueues {
		read.Queues = append(read.Queues, Depth{Name: fmt.Sprint(i), Running: 1})
	}
	var size Size
	for read.At = 0; read.At <= maturity; read.At += 60 {
		size = s.Observe(read)
	}
	assert.Equal(t, 200, size.Instances)
	assert.Len(t, size.Queues, maxQueues+1)
}

// busyStore returns a read of queues that all have a backlog, arrivals and ended jobs, each time that it is called.
func busyStore(queues int) func() Read {
	random, read := rand.New(rand.NewPCG(1, 1)), Read{Queues: make([]Depth, queues)}
	for i := range read.Queues {
		read.Queues[i] = Depth{Name: fmt.Sprintf("queue-%04d", i), EndedKnown: true}
	}
	return func() Read {
		read.At += 10
		for i := range read.Queues {
			d := &read.Queues[i]
			d.Queued, d.Running, d.Oldest, d.Ended = 1000+float64(random.IntN(20)), 8, 900, d.Ended+float64(random.IntN(20))
		}
		return read
	}
}

func busySizer(queues, reads int) (*Sizer, func() Read) {
	s, next := New(Settings{TargetWait: 3600, Interval: 10, Startup: 60, Slots: 8}), busyStore(queues)
	for range reads {
		s.Observe(next())
	}
	return s, next
}

func BenchmarkRead(b *testing.B) {
	for _, queues := range []int{50, 500} {
		b.Run(fmt.Sprint(queues, " queues"), func(b *testing.B) {
			s, next := busySizer(queues, 200)
			for b.Loop() {
				s.Observe(next())
			}
		})
	}
}

func BenchmarkHeapAfterAWeekOf50Queues(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	for b.Loop() {
		before := heap()
		s, _ := busySizer(50, 7*24*360)
		b.ReportMetric((heap()-before)/(1<<20), "MiB")
		runtime.KeepAlive(s)
	}
}
