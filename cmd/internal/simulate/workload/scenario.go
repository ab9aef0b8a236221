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
		{"random", Generator.random},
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

// random draws a fleet's settings, and a step, a wave or batches for it.
func (g Generator) random() Workload {
	between := func(low, high float64) float64 { return low * math.Pow(high/low, g.Float64()) }
	seconds := func(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
	fleet := &Fleet{
		Slots: 1 << g.IntN(7), StartupSeconds: int(between(15, 300)), MaxInstances: 300, TargetUtilization: math.Round(50+40*g.Float64()) / 100,
	}
	mean, sigma := between(0.1, 600), []float64{0, 0, 1, 2}[g.IntN(4)]
	high := min(between(3, 60)*float64(fleet.Slots), 60*mean) // at most 60 jobs a second
	low := high / between(2, 12)

	g.From += warmUp // for the longest start-up
	var batch Batch
	stream := g.Steps(seconds(mean), forGood, low)
	switch g.IntN(3) {
	case 0:
		stream = g.Steps(seconds(mean), seconds(between(600, 2400)), low, high, low)
	case 1:
		stream = wave(seconds(mean), seconds(between(1200, 7200)), low, high)
	default:
		batch = Batch{
			Jobs: int(high*max(1, between(30, 200)/mean)) + 1, Duration: seconds(mean),
			Over: seconds(between(0.1, 60)), Every: 15 * minute, Repeats: g.IntN(3),
		}
	}
	stream.Sigma = sigma
	w := g.Flow(time.Hour, stream).With(batch)
	w.Fleet = fleet
	return w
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
