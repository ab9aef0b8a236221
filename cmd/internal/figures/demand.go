package main

import (
	"slices"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
)

type platform = simulate.Platform

func baseline(c *simulate.Config)  { c.Baseline = true }
func protected(c *simulate.Config) { c.Protect = true }
func roomy(c *simulate.Config)     { c.MaxInstances = 1000 }

func slow(name string) subject { return scenario(name).on(slowSeeds) }

// byPlatform returns a table with a column for each platform, and a way to add its rows.
func byPlatform() (*table, func(workload, figure, goal string, of func(platform) cell)) {
	t := &table{labels: []string{"Workload", "Figure", "Goal"}, columns: []string{"ECS", "Cloud Run", "Container Apps"}}
	return t, func(workload, figure, goal string, of func(platform) cell) {
		r := row{labels: []string{workload, figure, goal}}
		for _, p := range simulate.Platforms() {
			r.cells = append(r.cells, of(p))
		}
		t.rows = append(t.rows, r)
	}
}

func demandTable(l *lab) table {
	t, add := byPlatform()
	// versus adds a figure and the baseline's, of which it may be at most a multiple.
	versus := func(workload, name, figure, goal string, of measure, limit func(p platform, usual float64) float64) {
		add(workload, figure, goal, func(p platform) cell {
			return atMost(l.run(p, slow(name)).median(of), limit(p, l.run(p, slow(name), baseline).median(of)))
		})
		add("", "Baseline", "", func(p platform) cell { return number(l.run(p, slow(name), baseline).median(of)) })
	}
	times := func(factor float64) func(platform, float64) float64 {
		return func(_ platform, usual float64) float64 { return factor * usual }
	}
	onECS := func(p platform, limit, elsewhere float64) float64 {
		if p == simulate.ECS {
			return min(limit, elsewhere)
		}
		return elsewhere
	}

	versus("`burst`", "burst", "First scale-out, s", "The baseline's; 40 on ECS", firstScaleOut,
		func(p platform, usual float64) float64 { return onECS(p, 40, usual) })
	versus("", "burst", "p95 wait, s", "The baseline's; 0.6 of it on ECS", p95Wait,
		func(p platform, usual float64) float64 { return onECS(p, 0.6*usual, usual) })
	add("", "Instance-minutes", "", func(p platform) cell { return number(l.run(p, slow("burst")).median(minutes)) })
	add("`jump`, maximum 1,000", "Peak instances", "72, and it ends at its need of 36 or more", func(p platform) cell {
		r := l.run(p, slow("jump"), roomy)
		return atMost(r.median(peak), 72).unless(r.median(final) >= 36).worst(r.worst(peak))
	})
	versus("`wave`", "wave", "Mean wait, s", "The baseline's", meanWait, times(1))
	versus("", "wave", "Instance-minutes", "1.1 of the baseline's", minutes, times(1.1))
	add("`steady`", "Direction changes an hour", "2", func(p platform) cell {
		r := l.run(p, slow("steady"))
		return atMost(r.median(changesAnHour), 2).worst(r.worst(changesAnHour))
	})

	outages := func(p platform) runs {
		return slices.Concat(l.run(p, slow("store-outage")), l.run(p, slow("monitoring-outage")), l.run(p, slow("mute-workers")))
	}
	add("The three outages", "Instances under the need, worst seed", "0", func(p platform) cell { return atMost(outages(p).worst(dip), 0) })
	add("", "Baseline, with mute workers", "", func(p platform) cell {
		under := l.run(p, slow("mute-workers"), baseline).median(dip)
		return number(under).unless(under > 0) // or the outage would test nothing
	})
	add("`stuck-job`", "Instances added", "1", func(p platform) cell {
		r := l.run(p, slow("stuck-job"))
		return atMost(r.median(growth), 1).worst(r.worst(growth))
	})
	for _, name := range []string{"rollout", "crash"} {
		add("`"+name+"`", "Final instances", "Within a tenth of 18", func(p platform) cell {
			size := l.run(p, slow(name)).median(final)
			return atMost(size, 1.1*18).unless(size >= 0.9*18)
		})
		add("", "Dip below the need", "0", func(p platform) cell {
			r := l.run(p, slow(name))
			return atMost(r.median(dip), 0).worst(r.worst(dip))
		})
		add("", "Peak instances", "", func(p platform) cell { return number(l.run(p, slow(name)).median(peak)) })
	}
	add("`from-zero`", "First scale-out, s", "Every seed starts one instance, and returns to zero", func(p platform) cell {
		r := l.run(p, slow("from-zero"))
		return number(r.median(firstScaleOut)).unless(r.all(wakesAndSleeps))
	})
	add("`trickle`", "Scale-ins, worst seed", "0", func(p platform) cell {
		r := l.run(p, slow("trickle"))
		return atMost(r.worst(scaleIns), 0).unless(r.all(func(r result) bool { return r.StartInstances == 0 && r.FinalInstances == 1 }))
	})

	longJobs := func(figure, goal string, of func(with, without runs) cell) {
		t.rows = append(t.rows, row{[]string{"`long-jobs`", figure, goal}, []cell{
			of(l.run(simulate.ECS, slow("long-jobs"), protected), l.run(simulate.ECS, slow("long-jobs"))), {}, {},
		}})
	}
	longJobs("Jobs interrupted", "", func(_, without runs) cell {
		return number(without.median(interrupted)).unless(without.median(interrupted) > 0)
	})
	longJobs("The same with `--ecsprotect`, worst seed", "0", func(with, _ runs) cell { return atMost(with.worst(interrupted), 0) })
	longJobs("Instance-minutes", "", func(_, without runs) cell { return number(without.median(minutes)) })
	longJobs("The same with `--ecsprotect`", "It ends at 9 tasks or fewer", func(with, _ runs) cell {
		return number(with.median(minutes)).unless(with.median(final) <= 9)
	})
	return *t
}

func wakesAndSleeps(r result) bool {
	return r.StartInstances == 0 && r.PeakInstances == 1 && r.FinalInstances == 0 && r.JobsNotStarted == 0
}
