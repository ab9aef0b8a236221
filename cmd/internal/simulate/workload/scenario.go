package workload

import (
	"fmt"
	"math"
	"strings"
	"time"
)

type scenario struct {
	name  string
	build func(g Generator) Workload
}

const (
	minute  = time.Minute
	forGood = math.MaxInt64
)

func scenarios() []scenario {
	troubled := func(trouble Trouble) func(Generator) Workload {
		return func(g Generator) Workload {
			w := g.Even(50*minute, minute, 98)
			w.Trouble = trouble
			return w
		}
	}
	nominal := func(g Generator, length time.Duration, stream Stream) Workload {
		w := g.Flow(length, stream)
		w.PeakLoad = stream.Peak
		return w
	}
	return []scenario{
		{"burst", func(g Generator) Workload { return g.Quiet(40 * minute).With(Batch{Jobs: 400, Duration: minute}) }},
		{"jump", func(g Generator) Workload { return nominal(g, 45*minute, g.Steps(minute, forGood, 20, 200)) }},
		{"wave", func(g Generator) Workload { return nominal(g, day, wave(minute, day, 8, 56)) }},
		{"steady", func(g Generator) Workload {
			g.From += 30 * minute
			w := nominal(g, 2*time.Hour, g.Steps(5*time.Second, forGood, 40))
			w.Pickup = time.Second
			return w
		}},
		{"200ms", func(g Generator) Workload {
			return nominal(g, 30*minute, g.Steps(200*time.Millisecond, forGood, 4, 20))
		}},
		{"10min", func(g Generator) Workload { return nominal(g, 2*time.Hour, g.Steps(10*minute, time.Hour, 20, 100, 20)) }},
		{"heavy", func(g Generator) Workload {
			stream := g.Steps(10*time.Second, 30*minute, 30, 90, 30)
			stream.Sigma = 2
			return nominal(g, time.Hour, stream)
		}},
		{"tiny", func(g Generator) Workload {
			return g.Quiet(40 * minute).With(Batch{Jobs: 100_000, Duration: 10 * time.Millisecond})
		}},
		{"cron", func(g Generator) Workload {
			return g.Quiet(time.Hour).With(Batch{Jobs: 20_000, Duration: time.Second, Every: 15 * minute, Repeats: 3})
		}},
		{"two-queues", func(g Generator) Workload {
			w := g.Flow(45*minute, g.Steps(5*minute, forGood, 20))
			w.Queues = []string{"reports", "mail"}
			return w.With(Batch{Queue: 1, Jobs: 30_000, Duration: 200 * time.Millisecond, Every: 15 * minute, Repeats: 2})
		}},
		{"random", func(g Generator) Workload { return g.Random(Fleet{}) }},
		{"longer", Generator.longer},
		{"recurring", func(g Generator) Workload { return g.batches(onAPeriod) }},
		{"irregular", func(g Generator) Workload { return g.batches(atRandom) }},
		{"scheduled", func(g Generator) Workload { return g.batches(scheduled) }},
		{"knee", func(g Generator) Workload {
			w := g.Flow(2*time.Hour, g.Steps(10*time.Second, forGood, 30))
			w.Knee = Knee{Jobs: 40}
			return w.With(Batch{Jobs: 1000, Duration: 10 * time.Second, Every: 30 * minute, Repeats: 3})
		}},
		{"knee-ends", func(g Generator) Workload {
			w := nominal(g, 90*minute, g.Steps(10*time.Second, forGood, 30, 60))
			w.Knee = Knee{Jobs: 40, Lasts: 40 * minute}
			return w
		}},
		{"stall", func(g Generator) Workload {
			w := nominal(g, 30*minute, g.Steps(time.Second, forGood, 30))
			w.Trouble, w.TroubleAfter, w.TroubleFor = Stall, 10*minute, 45*time.Second
			return w
		}},
		{"no-capacity", func(g Generator) Workload {
			w := nominal(g, time.Hour, g.Steps(minute, forGood, 40, 80))
			w.Trouble, w.TroubleFor = NoCapacity, 15*minute
			return w
		}},
		{"unserved", func(g Generator) Workload {
			w := g.Even(time.Hour, minute, 28)
			w.Unserved = 600
			return w
		}},
		{"dead-claims", troubled(DeadClaims)},
		{"crash-loop", troubled(CrashLoop)},
		{"watcher-down", troubled(WatcherDown)},
		{"store-outage", troubled(StoreOutage)},
		{"monitoring-outage", troubled(MonitoringOutage)},
		{"mute-workers", troubled(MuteWorkers)},
		{"partly-mute", troubled(PartlyMute)},
		{"stuck-job", func(g Generator) Workload {
			w := g.Even(50*minute, minute, 100) // a fleet right at its target, where it is easiest to tip
			w.Stuck = true
			return w
		}},
		{"rollout", troubled(Rollout)},
		{"crash", troubled(Crash)},
		{"from-zero", func(g Generator) Workload {
			w := g.Quiet(40 * minute).With(Batch{Jobs: 1, Duration: 2 * time.Second})
			w.ToZero = true
			return w
		}},
		{"trickle", func(g Generator) Workload {
			w := g.Quiet(90 * minute).With(Batch{Jobs: 1, Duration: 2 * time.Second, Every: minute, Repeats: 89})
			w.ToZero = true
			return w
		}},
		{"long-jobs", func(g Generator) Workload { return nominal(g, 150*minute, g.Steps(20*minute, 20*minute, 100, 100, 20)) }},
	}
}

// Scenarios lists the scenarios' names.
func Scenarios() (names []string) {
	for _, s := range scenarios() {
		names = append(names, s.name)
	}
	return names
}

// Scenario builds a named workload. The same seed gives the same one.
func Scenario(name string, seed uint64) (Workload, error) {
	for _, s := range scenarios() {
		if s.name == name {
			w := s.build(NewGenerator(seed))
			w.Name = name
			return w, nil
		}
	}
	return Workload{}, fmt.Errorf("there is no scenario %.50q: use one of %s", name, strings.Join(Scenarios(), ", "))
}
