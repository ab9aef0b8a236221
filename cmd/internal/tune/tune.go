// Package tune finds the cheapest wait target and minimum with which a simulated fleet meets a goal for its jobs' wait.
//
// It searches with rough runs, which are quick, and checks what it finds with full runs on other seeds.
// Which runs it makes depends only on their results, so the outcome is the same on any number of cores.
package tune

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sort"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
	"github.com/scalesignal/scalesignal/internal/settings"
)

const (
	// mostChecks bounds the candidates that are checked. After that the safest is given a higher minimum.
	mostChecks = 4
	// nearBest is how far above the shortest possible wait a fleet may be, and still be called the best.
	nearBest = 1.05
	// leastSaving is the share of the cost that a longer target must save. Less is noise.
	leastSaving = 0.01
)

// A Problem is what to tune, and for what.
type Problem struct {
	// Config has every setting that is not searched. Its MinInstances is the lowest to try.
	Config simulate.Config
	// KeepTarget and KeepMinimum leave that setting as Config has it.
	KeepTarget, KeepMinimum bool
	// Workload returns the jobs for a seed. It is called from several goroutines.
	Workload func(seed uint64) workload.Parts
	// Goal is the longest p95 wait, in seconds.
	Goal float64
	// Progress is told of each run that ends, one at a time.
	Progress func(stage string, runs int)
}

// Settings are the inputs that are searched.
type Settings struct {
	// TargetWaitSeconds is 0 under the Demand policy.
	TargetWaitSeconds float64 `json:"target_wait_seconds,omitempty"`
	MinInstances      int     `json:"min_instances"`
}

// In returns a run with these settings.
func (s Settings) In(c simulate.Config) simulate.Config {
	c.TargetWaitSeconds, c.MinInstances = s.TargetWaitSeconds, s.MinInstances
	return c
}

// A Trial is settings with their result on each of some seeds.
type Trial struct {
	Settings
	Seeds   []uint64
	Results []simulate.Result
}

// Wait is the worst seed's p95 wait.
func (t Trial) Wait() (worst float64) {
	for _, r := range t.Results {
		worst = max(worst, r.P95WaitSeconds)
	}
	return worst
}

// Cost is the mean of the seeds' instance-minutes.
func (t Trial) Cost() (mean float64) {
	for _, r := range t.Results {
		mean += r.InstanceMinutes / float64(len(t.Results))
	}
	return mean
}

// An Outcome is what tuning found.
type Outcome struct {
	// Choice ran in full on each of the check's seeds, the user's first. If it does not meet the goal, it is
	// the cheapest that comes near the shortest wait, and Limits says what stands in the way.
	Choice Trial
	Met    bool
	Limits []Limit
	// Tried has the rough trials, the cheapest first, and Rejected those that failed the check.
	Tried, Rejected []Trial
	Runs            int
}

// Run tunes.
func Run(ctx context.Context, p Problem) (Outcome, error) {
	return newLab(ctx, p, simulateQuietly).tune()
}

func simulateQuietly(ctx context.Context, c simulate.Config, w workload.Parts) (simulate.Result, error) {
	return simulate.RunParts(ctx, c, w, nil)
}

func (l *lab) tune() (Outcome, error) {
	choice, found := l.cheapest(l.Goal)
	if !found {
		choice, _ = l.cheapest(nearBest * l.check(l.safest()).Wait())
	}
	outcome := Outcome{Choice: choice, Met: choice.Wait() <= l.Goal, Tried: byCost(l.roughTrials)}
	outcome.Rejected = slices.DeleteFunc(byCost(l.checkedTrials), func(t Trial) bool { return t.Wait() <= max(l.Goal, choice.Wait()) })
	if !outcome.Met {
		outcome.Limits = l.limits()
	}
	outcome.Runs = l.runs
	return outcome, context.Cause(l.ctx)
}

// cheapest returns the first candidate that meets a goal in the check. It is false if even the safest settings fail.
func (l *lab) cheapest(goal float64) (Trial, bool) {
	passes := func(s Settings) bool { return l.check(s).Wait() <= goal }
	candidates, fallback := l.candidates(goal), Settings{l.targets()[0], l.Config.MinInstances}
	for _, candidate := range candidates[:min(len(candidates), mostChecks)] {
		if passes(candidate.Settings) {
			return l.check(candidate.Settings), true
		}
	}
	if !passes(l.safest()) {
		return Trial{}, false
	}
	fallback, _ = lowestMinimum(fallback, l.safest().MinInstances, passes)
	return l.check(fallback), true
}

// candidates has each target with the lowest minimum that meets the goal in rough runs, the cheapest first.
// A longer target needs no lower a minimum, so each search begins where the last one ended.
func (l *lab) candidates(goal float64) (found []Trial) {
	lowest, highest, cheapest := l.Config.MinInstances, l.safest().MinInstances, math.Inf(1)
	for _, target := range l.targets() {
		s, ok := lowestMinimum(Settings{target, lowest}, highest, func(s Settings) bool { return l.rough(s).Wait() <= goal })
		if !ok {
			break
		}
		trial := l.rough(s)
		if trial.Cost() < (1-leastSaving)*cheapest {
			found, cheapest = slices.Insert(found, 0, trial), trial.Cost()
		}
		// Any higher minimum would by itself cost more than the cheapest so far.
		lowest, highest = s.MinInstances, min(highest, int(cheapest/max(trial.Results[0].Minutes, 1)))
	}
	return found
}

// lowestMinimum raises the minimum of some settings no more than it must. It tries small steps first, since those are
// the likeliest, and large fleets are slow to simulate.
func lowestMinimum(from Settings, highest int, passes func(Settings) bool) (Settings, bool) {
	with := func(minimum int) Settings { return Settings{from.TargetWaitSeconds, minimum} }
	low, high := from.MinInstances, from.MinInstances
	for step := 1; !passes(with(high)); step *= 2 {
		if high >= highest {
			return from, false
		}
		low, high = high+1, min(high+step, highest)
	}
	return with(low + sort.Search(high-low, func(by int) bool { return passes(with(low + by)) })), true
}

// safest has the shortest wait that the search can reach.
func (p Problem) safest() Settings {
	if p.KeepMinimum {
		return Settings{p.targets()[0], p.Config.MinInstances}
	}
	return Settings{p.targets()[0], p.Config.MaxInstances}
}

// targets begins with the shortest that draws no warning from the module. It goes past the goal, since one
// job in twenty may wait longer than that.
func (p Problem) targets() []float64 {
	c := p.Config
	if p.KeepTarget {
		return []float64{c.TargetWaitSeconds}
	}
	shortest := float64(c.StartupSeconds + c.IntervalSeconds + 30)
	if c.Platform == simulate.ContainerApps && !c.Watcher {
		shortest = max(shortest, float64(c.StartupSeconds+60)) // the size goes through Log Analytics
	}
	all := []float64{shortest}
	for _, factor := range []float64{0.5, 0.7, 0.85, 1, 1.4, 2} {
		all = append(all, min(max(math.Round(factor*max(p.Goal, shortest)), shortest), settings.TargetWait.Max))
	}
	return slices.Compact(all)
}

func byCost(trials map[Settings]Trial) (all []Trial) {
	for _, trial := range trials {
		all = append(all, trial)
	}
	slices.SortFunc(all, func(a, b Trial) int {
		return cmp.Or(cmp.Compare(a.Cost(), b.Cost()), cmp.Compare(a.TargetWaitSeconds, b.TargetWaitSeconds), cmp.Compare(a.MinInstances, b.MinInstances))
	})
	return all
}
