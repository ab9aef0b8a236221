package main

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
)

// safetyTable has the worst seed, with workers that embed the sampler or with a watcher alone.
func safetyTable(l *lab) table {
	t, add := byPlatform()
	both := func(p platform, s subject, edits ...edit) runs {
		edits = append(edits, waiting)
		return slices.Concat(l.run(p, s.on(slowSeeds), edits...), l.run(p, s.on(2), append(edits, embedded)...))
	}
	troubled := func(p platform, name string, after time.Duration, build func(workload.Generator) workload.Workload, edits ...edit) (all runs) {
		for _, trouble := range []workload.Trouble{
			workload.StoreOutage, workload.MonitoringOutage, workload.PartlyMute, workload.Rollout, workload.Crash, workload.Restart,
		} {
			all = append(all, both(p, probe(fmt.Sprint(name, trouble), func(g workload.Generator) workload.Workload {
				w := build(g)
				w.Trouble, w.TroubleAfter = trouble, after
				if trouble >= workload.Rollout { // these are over at once, and their samplers grown up in minutes
					w.Length = min(w.Length, w.From+20*time.Minute)
				}
				return w
			}), edits...)...)
		}
		return all
	}
	underLoad := func(name string, duration time.Duration, stuck bool, edits ...edit) {
		add("Six faults, "+name, "Shrunk under its need, %", "20", func(p platform) cell {
			return atMost(troubled(p, name, time.Minute, func(g workload.Generator) workload.Workload {
				w := g.Flow(40*time.Minute, g.Steps(duration, math.MaxInt64, 100))
				w.Stuck = stuck
				return w
			}, edits...).worst(shortfall), 20)
		})
	}
	underLoad("one-minute jobs", time.Minute, false)
	underLoad("the same at a utilisation of 0.7", time.Minute, false, func(c *simulate.Config) { c.TargetUtilization = 0.7 })
	underLoad("ten-minute jobs", 10*time.Minute, false)
	underLoad("an unclaimable job", time.Minute, true)
	add("Six faults, in a surge", "Scale-ins while jobs wait", "0", func(p platform) cell {
		return atMost(troubled(p, "surge", 40*time.Second, func(g workload.Generator) workload.Workload {
			return g.Quiet(10 * time.Minute).With(workload.Batch{Jobs: 8000, Duration: time.Second})
		}).worst(earlyScaleIns), 0)
	})
	add("`cron`, 5% of pushes lost", "p95 wait over the clean one", "1.1", func(p platform) cell {
		return atMost(both(p, scenario("cron"), losing).median(p95Wait)/both(p, scenario("cron")).median(p95Wait), 1.1)
	})
	stuckJob := probe("stuck job", func(g workload.Generator) workload.Workload {
		g.From += 15 * time.Minute // so that the fleet has found its size first
		w := g.Even(30*time.Minute, time.Minute, 100)
		w.Stuck = true
		return w
	})
	add("An unclaimable job", "Instances added", "1", func(p platform) cell { return atMost(both(p, stuckJob).worst(growth), 1) })

	add("`from-zero`", "First scale-out, s", "One instance, then zero", func(p platform) cell {
		r := both(p, scenario("from-zero"))
		return number(r.worst(firstScaleOut)).unless(r.all(wakesAndSleeps))
	})
	add("`trickle`", "Scale-ins", "0", func(p platform) cell { return atMost(both(p, scenario("trickle")).worst(scaleIns), 0) })
	add("One two-minute job, one slot, a 300 s start-up", "Instances", "1", func(p platform) cell {
		r := both(p, batch(workload.Batch{Jobs: 1, Duration: 2 * time.Minute}), slowStart, func(c *simulate.Config) { c.TrueSlots, c.MinInstances = 1, 0 })
		return number(r.worst(peak)).unless(r.all(wakesAndSleeps))
	})
	add("`burst` in one of two queues of 8 slots", "Instances, over those for one queue", "1", func(p platform) cell {
		two := both(p, probe("two pools", func(g workload.Generator) workload.Workload {
			w := g.Quiet(40 * time.Minute).With(workload.Batch{Jobs: 400, Duration: time.Minute})
			w.Queues = []string{"a", "b"}
			return w
		}), func(c *simulate.Config) {
			c.TrueSlots, c.PerQueue = 16, map[string]simulate.QueueInputs{"a": {Slots: 8}, "b": {Slots: 8}}
		})
		ratio := two.median(peak) / both(p, scenario("burst")).median(peak)
		return number(ratio).unless(ratio == 1)
	})
	for _, duration := range []time.Duration{time.Second, 200 * time.Millisecond} {
		add(fmt.Sprintf("200,000 jobs of %s, counted to 10,000", duration), "p95 wait over an exact count's", "2", func(p platform) cell {
			s := batch(workload.Batch{Jobs: 200_000, Duration: duration}).on(slowSeeds)
			capped := l.run(p, s, waiting, func(c *simulate.Config) { c.MaxQueued = 10_000 })
			return atMost(capped.median(p95Wait)/l.run(p, s, waiting).median(p95Wait), 2)
		})
	}
	return *t
}
