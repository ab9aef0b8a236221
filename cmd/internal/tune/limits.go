package tune

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
)

// matters is the share of the wait under which a change must bring it, to be named as a limit.
const matters = 0.9

// A Limit is something that keeps the wait above the goal, as shown by a rough run in which it is eased.
type Limit struct {
	// Cause is "maximum", "start-up", "fetch pauses", "job length" or "fixed settings".
	Cause          string  `json:"cause"`
	Change         string  `json:"change"`
	P95WaitSeconds float64 `json:"p95_wait_seconds"`
}

// limits eases one thing at a time from the safest settings, and lists those that matter, the greatest first.
func (l *lab) limits() []Limit {
	// ease returns the wait with the safest settings of a changed problem.
	ease := func(change func(*Problem)) float64 {
		p := l.Problem
		change(&p)
		return l.run("finding the limits", p.safest().In(p.Config).Roughly(), p.Workload).P95WaitSeconds
	}
	before := ease(func(*Problem) {})
	limits := each([]func() Limit{
		func() Limit {
			size, wait := l.Config.MaxInstances, before
			for wait > l.Goal && size < simulate.MostInstances {
				larger := min(2*size, simulate.MostInstances)
				shorter := ease(func(p *Problem) { p.Config.MaxInstances = larger })
				if shorter >= wait {
					break
				}
				size, wait = larger, shorter
			}
			return Limit{"maximum", fmt.Sprintf("with up to %d instances, not %d", size, l.Config.MaxInstances), wait}
		},
		func() Limit {
			return Limit{"start-up", fmt.Sprintf("if instances started at once, not in %d s", l.Config.Startup()),
				ease(func(p *Problem) { p.Config.StartupSeconds, p.Config.TrueStartupSeconds = 0, 0 })}
		},
		func() Limit {
			return Limit{"fetch pauses", fmt.Sprintf("if workers did not pause %d ms after each fetch", l.Config.FetchPauseMillis),
				ease(func(p *Problem) { p.Config.FetchPauseMillis = 0 })}
		},
		func() Limit {
			return Limit{"job length", "if jobs took half as long, and so freed their slots sooner",
				ease(func(p *Problem) { p.Workload = func(seed uint64) workload.Parts { return halved(l.Workload(seed)) } })}
		},
		func() Limit {
			return Limit{"fixed settings", "if the minimum and the wait target were left to the search",
				ease(func(p *Problem) { p.KeepMinimum, p.KeepTarget = false, p.Config.TargetWaitSeconds == 0 })}
		},
	}, func(try func() Limit) Limit { return try() })

	limits = slices.DeleteFunc(limits, func(limit Limit) bool {
		return limit.P95WaitSeconds >= before || limit.P95WaitSeconds > max(matters*before, l.Goal)
	})
	slices.SortStableFunc(limits, func(a, b Limit) int { return cmp.Compare(a.P95WaitSeconds, b.P95WaitSeconds) })
	return limits
}

func halved(parts workload.Parts) (halves workload.Parts) {
	for _, part := range parts {
		halves = append(halves, func() workload.Workload {
			w := part()
			w.Jobs = slices.Clone(w.Jobs)
			for i := range w.Jobs {
				w.Jobs[i].Duration /= 2
			}
			return w
		})
	}
	return halves
}
