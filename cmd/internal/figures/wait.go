package main

import (
	"fmt"
	"math"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
)

// waiting is the set-up of the goals: a watcher with true settings, and a target of the start-up plus 80 s.
func waiting(c *simulate.Config) {
	c.TrueSlots = c.Slots()
	c.SlotsPerInstance, c.TargetWaitSeconds, c.Watcher = c.TrueSlots, float64(c.StartupSeconds+80), true
}

func embedded(c *simulate.Config)  { c.Watcher = false }
func draining(c *simulate.Config)  { c.Exec = true }
func longGrace(c *simulate.Config) { c.Drains = true }
func bareStore(c *simulate.Config) { c.NoAges, c.NoEnded = true, true }
func pausing(c *simulate.Config)   { c.FetchPauseMillis = 100 }
func losing(c *simulate.Config)    { c.LostPushes = 0.05 }
func slowStart(c *simulate.Config) { c.StartupSeconds = 300 }

func target(seconds float64) edit { return func(c *simulate.Config) { c.TargetWaitSeconds = seconds } }
func stating(slots int) edit      { return func(c *simulate.Config) { c.SlotsPerInstance = slots } }
func peer(p simulate.Peer) edit   { return func(c *simulate.Config) { *c = c.Beside(p) } }

func (l *lab) wait(p platform, s subject, edits ...edit) runs {
	return l.run(p, s, append([]edit{waiting}, edits...)...)
}

const unbounded = math.MaxFloat64

// What the sizer of 0.2.0 gave on the same draws, with true settings and its defaults. The new one may do no worse.
const (
	earlierInterruptedOnECS, earlierInterruptedOnCloudRun    = 8402, 12043
	earlierEmbeddedCost, earlierPausingCost, earlierBareCost = 1.39, 1.43, 1.88
)

func randomTable(l *lab) table {
	t := table{labels: []string{"Policy", "Goal"}, columns: []string{"Cost", "p95 wait, s", "In target, %", "Jobs late, %", "Jobs interrupted"}}
	type goal struct{ cost, inTarget, interrupted float64 }
	add := func(name, text string, r runs, g goal) {
		t.rows = append(t.rows, row{[]string{name, text}, []cell{
			atMost(r.mean(cost), g.cost), number(r.meanP95()), number(r.average(inTarget)).unless(r.average(inTarget) >= g.inTarget),
			number(r.average(percentLate)), atMost(r.total(interrupted), g.interrupted),
		}})
	}
	draws, some, none := scenario("random").on(manyDraws), scenario("random").on(someDraws), goal{unbounded, 0, unbounded}
	beside := func(name string, p platform, earlier float64) {
		tuned := l.wait(p, draws, peer(simulate.TunedKEDA))
		add(name, "See above", l.wait(p, draws), goal{min(1, 1.12*tuned.mean(cost)), 92, min(earlier, tuned.total(interrupted)/3)})
		add("Tuned KEDA, with the same grace", "", tuned, none)
	}
	beside("ECS", simulate.ECS, earlierInterruptedOnECS)
	beside("Cloud Run", simulate.CloudRun, earlierInterruptedOnCloudRun)
	add("Container Apps, asking the watcher", "Cost 1.2; 85% in target", l.wait(simulate.ContainerApps, draws), goal{1.2, 85, unbounded})
	add("Kubernetes, where pods finish their jobs", "", l.wait(simulate.Kubernetes, draws, longGrace), none)
	add("Tuned KEDA, with the same grace", "", l.wait(simulate.Kubernetes, draws, longGrace, peer(simulate.TunedKEDA)), none)
	add("KEDA, on its defaults", "", l.wait(simulate.ECS, draws, peer(simulate.KEDA)), none)
	add("AWS's recipe", "", l.wait(simulate.ECS, draws, peer(simulate.AWSRecipe)), none)

	noDearer := func(name string, r runs, earlier float64) {
		add(name, fmt.Sprint("Cost ", earlier), r, goal{earlier, 0, unbounded})
	}
	noDearer("ECS, 100 ms fetch pauses", l.wait(simulate.ECS, draws, pausing), earlierPausingCost)
	noDearer("ECS, no ages or ended counts", l.wait(simulate.ECS, draws, bareStore), earlierBareCost)
	add("The same, with slots not stated", "", l.wait(simulate.ECS, draws, bareStore, stating(0)), none)
	plain := l.wait(simulate.ECS, some)
	add("ECS, the first 40 draws", "", plain, none)
	noDearer("The same, with no watcher", l.wait(simulate.ECS, some, embedded), earlierEmbeddedCost)
	add("The same, under `exec`", "1.1 of the cost without; none interrupted", l.wait(simulate.ECS, some, draining), goal{1.1 * plain.mean(cost), 0, 0})
	return t
}

func wrongTable(l *lab) table {
	t := table{labels: []string{"What is wrong"}, columns: []string{"Cost over that with true settings", "Jobs late, %", "Tuned KEDA's cost, over ours"}}
	add := func(name string, s subject, wrong edit, setUp ...edit) {
		r, told := l.wait(simulate.ECS, s, append(setUp, wrong)...), l.wait(simulate.ECS, s, setUp...)
		t.rows = append(t.rows, row{[]string{name}, []cell{
			atMost(r.mean(cost)/told.mean(cost), 1.2), atMost(r.average(percentLate), 3),
			number(l.wait(simulate.ECS, s, peer(simulate.TunedKEDA)).mean(cost) / r.mean(cost)),
		}})
	}
	drawn := func(given workload.Fleet) subject {
		return probe(fmt.Sprint(given), func(g workload.Generator) workload.Workload { return g.Random(given) }).on(someDraws)
	}
	for _, slots := range []int{1, 2, 25} {
		add(fmt.Sprintf("Slots: %d, stated as 8", slots), drawn(workload.Fleet{Slots: slots}), stating(8))
		add(fmt.Sprintf("Slots: %d, not stated", slots), drawn(workload.Fleet{Slots: slots}), stating(0))
	}
	add("Slots: 2, stated as 8, no watcher", drawn(workload.Fleet{Slots: 2}), stating(8), embedded)
	add("A start-up of 240 s, stated as 60", drawn(workload.Fleet{StartupSeconds: 240}), func(c *simulate.Config) { c.TrueStartupSeconds, c.StartupSeconds = 240, 60 })
	for _, stated := range []float64{0.5, 50} { // in batches, since a fleet at work has measured its jobs before it may speak
		add(fmt.Sprintf("Jobs of 5 s, stated as %g s", stated), batch(workload.Batch{Jobs: 2000, Duration: 5 * time.Second, Every: 10 * time.Minute, Repeats: 2}),
			func(c *simulate.Config) { c.JobSeconds = stated })
	}
	return t
}

func hardTable(l *lab) table {
	t := table{labels: []string{"Workload", "Figure", "Goal"}, columns: []string{"ECS", "Tuned KEDA"}}
	add := func(name, figure, goal string, s subject, of func(runs) float64, most float64, edits ...edit) {
		t.rows = append(t.rows, row{[]string{name, figure, goal}, []cell{
			atMost(of(l.wait(simulate.ECS, s, edits...)), most), number(of(l.wait(simulate.ECS, s, append(edits, peer(simulate.TunedKEDA))...))),
		}})
	}
	meanCost, late := func(r runs) float64 { return r.mean(cost) }, func(r runs) float64 { return r.average(percentLate) }
	median := func(of measure) func(runs) float64 { return func(r runs) float64 { return r.median(of) } }

	const bestFixed = 5 * 120 // five instances give all the throughput that there is, for two hours
	add("`knee`", "Bill over the best fixed fleet's", "1.3", scenario("knee"), func(r runs) float64 { return r.mean(minutes) / bestFixed }, 1.3)
	add("`knee-ends`", "Minutes until it has the slots for its load, worst seed", "15", scenario("knee-ends"), func(r runs) float64 { return r.worst(minutesToRegrow) }, 15,
		func(c *simulate.Config) { c.KeepTimeline = true })
	add("`longer`", "Jobs late, %", "3", scenario("longer").on(someDraws), late, 3)
	for _, name := range []string{"recurring", "scheduled"} {
		s, tellsDue := scenario(name).on(fewDraws), func(c *simulate.Config) { c.TellsDue = true }
		add("`"+name+"`, a target of 30 s", "Jobs late, %", "5", s, late, 5, target(30), tellsDue)
		if name == "recurring" {
			add("", "Cost", "1.85", s, meanCost, 1.85, target(30), tellsDue)
		} else {
			add("", "Cost", "", s, meanCost, unbounded, target(30), tellsDue)
		}
	}
	add("`irregular`, a target of 30 s", "Share of the bill that a forecast set, %", "1", scenario("irregular").on(fewDraws), func(r runs) float64 {
		return r.average(func(r result) float64 { return 100 * r.MinutesByReason["forecast"] / r.InstanceMinutes })
	}, 1, target(30))

	s := batch(workload.Batch{Jobs: 9000, Duration: 2 * time.Second})
	add("9,000 jobs of 2 s, a target of 160 s", "p95 wait, s", "184", s, median(p95Wait), inTargetFactor*160, target(160))
	add("", "Instances", "", s, median(peak), unbounded, target(160))
	add("The same, a target of 900 s", "p95 wait, s", "1,035", s, median(p95Wait), inTargetFactor*900, target(900))
	add("", "Instances", "A third of the above", s, median(peak), l.wait(simulate.ECS, s, target(160)).median(peak)/3, target(900))
	return t
}

// minutesToRegrow counts from the end of the knee, 40 minutes in, to a fleet with more than the 60 slots that its load keeps busy.
func minutesToRegrow(r result) float64 {
	for second, moment := range r.Timeline[min(40*60, len(r.Timeline)):] {
		if moment.Capacity > 60 {
			return float64(second) / 60
		}
	}
	return math.Inf(1)
}

func namedTable(l *lab) table {
	t := table{labels: []string{"Workload", "Figure", "Goal"}, columns: []string{"ECS", "Cloud Run", "Container Apps", "Tuned KEDA"}}
	type figure struct {
		name, goal string
		of         measure
		// most is the goal, and mostOnContainerApps the same there. Container Apps grows in steps, so it has no goal for waits.
		most, mostOnContainerApps float64
	}
	add := func(label string, s subject, figures ...figure) {
		for _, f := range figures {
			t.rows = append(t.rows, row{[]string{label, f.name, f.goal}, []cell{
				atMost(l.wait(simulate.ECS, s).median(f.of), f.most), atMost(l.wait(simulate.CloudRun, s).median(f.of), f.most),
				atMost(l.wait(simulate.ContainerApps, s).median(f.of), f.mostOnContainerApps), number(l.wait(simulate.ECS, s, peer(simulate.TunedKEDA)).median(f.of)),
			}})
			label = ""
		}
	}
	wait, costing := figure{"p95 wait, s", "161", p95Wait, inTargetFactor * 140, unbounded}, figure{"Cost", "", cost, unbounded, unbounded}
	stopped := figure{"Jobs interrupted", "", interrupted, unbounded, unbounded}
	for _, name := range []string{"burst", "cron"} {
		add("`"+name+"`", scenario(name), wait, costing)
	}
	for _, name := range []string{"jump", "10min", "two-queues"} {
		add("`"+name+"`", scenario(name), wait, costing, stopped)
	}
	add("`steady`", scenario("steady"), costing, figure{"Direction changes an hour", "", changesAnHour, unbounded, unbounded})
	add("22,000 jobs of 40 ms", batch(workload.Batch{Jobs: 22_000, Duration: 40 * time.Millisecond}), figure{"Instances", "3", peak, 3, 3})

	long := scenario("10min").on(manyDraws) // one seed's ratio is anywhere from 1 to 1.5
	plain, drained := l.wait(simulate.ECS, long), l.wait(simulate.ECS, long, draining)
	t.rows = append(t.rows,
		row{[]string{"`10min`, under `exec`", "Jobs interrupted, worst seed", "0"}, []cell{atMost(drained.worst(interrupted), 0), {}, {}, {}}},
		row{[]string{"", "Cost over that without, mean of 200 seeds", "1.1"}, []cell{atMost(drained.mean(cost)/plain.mean(cost), 1.1), {}, {}, {}}})
	return t
}
