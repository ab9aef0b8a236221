package simulate

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
)

// Two seeds give each fault a lull, and both aligned and unaligned ticks.
var chaosSeeds = flag.Uint64("chaos.seeds", 2, "how many seeds the fleet's chaos test runs")

const (
	lull, rush = 8.0, 50.0 // busy slots
	faultLasts = 14 * time.Minute
)

// A fault strikes the signal, never the work. It gives each process's condition, so long after it began.
type fault struct {
	name string
	// delay is how late data can be, beyond the usual.
	delay     time.Duration
	condition func(p *process, luck float64, since time.Duration) condition
}

func faults(random *rand.Rand) []fault {
	share := 0.3 + 0.65*random.Float64()
	delay := time.Duration(random.Int64N(int64(10 * time.Minute)))
	return []fault{
		{"a store outage", 0, func(*process, float64, time.Duration) condition { return condition{blind: true} }},
		{"some cannot read the store", 0, func(_ *process, luck float64, _ time.Duration) condition { return condition{blind: luck < share} }},
		{"some are mute", 0, func(_ *process, luck float64, _ time.Duration) condition { return condition{mute: luck < share} }},
		{"all are mute, and return one by one", 0, func(_ *process, luck float64, since time.Duration) condition {
			return condition{mute: since < faultLasts-time.Duration(luck*float64(5*time.Minute))}
		}},
		{"all data is late", delay, func(*process, float64, time.Duration) condition { return condition{late: delay} }},
		{"the delay grows to ten minutes", 10 * time.Minute, func(_ *process, _ float64, since time.Duration) condition {
			return condition{late: min(since, 10*time.Minute)}
		}},
		{"some data is late", 0, func(p *process, luck float64, _ time.Duration) condition {
			if luck < share && p != p.simulation.watcher {
				return condition{late: delay}
			}
			return condition{}
		}},
	}
}

// No fault of the signal may take a fleet below what its running jobs need, or above what its work could
// justify. Each begins in a lull, just before the load returns, or in a rush, just before it ends.
func TestChaosInAFleet(t *testing.T) {
	for seed := range *chaosSeeds {
		for _, platform := range Platforms() {
			for _, policy := range []string{"demand", "wait"} {
				random := rand.New(rand.NewPCG(seed, uint64(len(platform)+len(policy))))
				for i, f := range faults(random) {
					config := DefaultConfig(platform)
					config.Seed, config.MinInstances = seed, random.IntN(2)
					if policy == "wait" {
						config.TargetWaitSeconds, config.SlotsPerInstance = 140, 8
					}
					inLull := (int(seed)+i)%3 != 2
					t.Run(fmt.Sprintf("%s/%s/%s/seed %d", platform, policy, f.name, seed), func(t *testing.T) {
						t.Parallel()
						suffer(t, config, f, inLull)
					})
				}
			}
		}
	}
}

func suffer(t *testing.T, config Config, f fault, inLull bool) {
	g := workload.NewGenerator(config.Seed)
	// The lull is nearly as long as ECS waits before it scales in.
	turn := 9*time.Minute + time.Duration(g.Int64N(int64(3*time.Minute)))
	loads := []float64{rush, lull, rush}
	if !inLull {
		loads = []float64{lull, rush, lull}
	}
	w := g.Flow(turn+faultLasts+7*time.Minute, g.Steps(20*time.Second, turn, loads...))
	s, err := newSimulation(config, w)
	require.NoError(t, err)
	begins := w.From + turn - time.Duration(g.Int64N(int64(time.Minute)))
	// The limit that docs/ecs.md names: this alarm has no room for ECS's own count of tasks, so it needs one voice.
	needsAVoice := config.Platform == ECS && config.TargetWaitSeconds == 0 && config.MinInstances == 0
	s.condition = func(p *process) (c condition) {
		if since := s.clock.now() - begins; since >= 0 && since < faultLasts {
			c = f.condition(p, rand.New(rand.NewPCG(config.Seed, uint64(p.number))).Float64(), since)
		}
		c.mute = c.mute && (!needsAVoice || p != s.watcher)
		return c
	}
	if config.Seed%2 == 0 {
		s.tickSpread = config.interval() - 100*time.Millisecond // as clocks that disagree would
	}
	holdToInvariant(t, s, f.delay)
}

// holdToInvariant judges each change of size by the truth of the minutes in which its data was taken.
func holdToInvariant(t *testing.T, s *simulation, delay time.Duration) Result {
	var busy, demand []int
	size, threshold := -1, float64(s.config.Slots())*s.config.statedUtilization()
	lately := func(values []int, span time.Duration) []int {
		return values[max(len(values)-int(span/time.Second), 0):]
	}
	result, err := s.run(t.Context(), func(float64) {
		running := 0
		for _, in := range s.instances {
			running += len(in.attempts)
		}
		busy, demand = append(busy, running), append(demand, running+s.store.queued())
		at := (s.clock.now() - s.workload.From).Round(time.Second)
		switch {
		case size < 0 || at < 0:
		case s.desired < size:
			least := slices.Min(lately(busy, 3*time.Minute+delay))
			assert.GreaterOrEqual(t, s.desired*s.config.Slots(), least, "from %d to %d at %s", size, s.desired, at)
		case s.desired > size:
			most := float64(slices.Max(lately(demand, 5*time.Minute+delay)))
			assert.LessOrEqual(t, float64(s.desired), 1.25*most/threshold+2, "from %d to %d at %s", size, s.desired, at)
		}
		size = s.desired
	})
	require.NoError(t, err)
	return result
}

func TestLeftoverClaimsBuyNoFleet(t *testing.T) {
	for _, platform := range Platforms() {
		for _, target := range []float64{0, 140} {
			config := DefaultConfig(platform)
			config.TargetWaitSeconds, config.Watcher, config.SlotsPerInstance = target, target > 0, 8
			w := workload.NewGenerator(1).Even(30*time.Minute, 20*time.Second, 1.25*lull)
			s, err := newSimulation(config, w)
			require.NoError(t, err)
			s.clock.at(w.From+10*time.Minute, func() { s.store.queues[0].running += 500 })
			r := holdToInvariant(t, s, 0)
			assert.Equal(t, []int{2, 2}, []int{r.LowestInstances, r.PeakInstances}, "%s, target %v", platform, target)
		}
	}
}

func TestAnAbandonedJobWakesAFleetAtZero(t *testing.T) {
	for _, platform := range Platforms() {
		for _, target := range []float64{0, 140} {
			config := DefaultConfig(platform)
			config.MinInstances, config.TargetWaitSeconds, config.SlotsPerInstance = 0, target, 8
			w := workload.NewGenerator(1).Quiet(20 * time.Minute).With(workload.Batch{Jobs: 20, Duration: time.Second})
			s, err := newSimulation(config, w)
			require.NoError(t, err)
			s.clock.at(w.From-time.Second, func() { s.store.queues[0].running++ })
			r := holdToInvariant(t, s, 0)
			assert.Equal(t, []int{0, 1, 0}, []int{r.StartInstances, r.FinalInstances, r.JobsNotStarted}, "%s, target %v", platform, target)
		}
	}
}

func TestIdleSlotsDoNotSwitchOffECSScaling(t *testing.T) {
	g := workload.NewGenerator(1)
	twoQueues := g.Quiet(30 * time.Minute).With(workload.Batch{Jobs: 1992, Duration: 10 * time.Second})
	twoQueues.Queues = []string{"a", "b"}
	for name, c := range map[string]struct {
		workload workload.Workload
		edit     func(*Config)
	}{
		"another queue's": {twoQueues, func(c *Config) {
			c.SlotsPerInstance, c.PerQueue = 16, map[string]QueueInputs{"a": {Slots: 8}, "b": {Slots: 8}}
		}},
		"between fetches": {g.Quiet(30 * time.Minute).With(workload.Batch{Jobs: 100_000, Duration: 10 * time.Millisecond}), func(c *Config) {
			c.FetchPauseMillis = 100
		}},
	} {
		config := DefaultConfig(ECS)
		c.edit(&config)
		ours := mustRun(t, config, c.workload).P95WaitSeconds
		config.Baseline = true
		assert.LessOrEqual(t, ours, 1.1*mustRun(t, config, c.workload).P95WaitSeconds, name)
	}
}
