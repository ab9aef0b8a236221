// Package tune finds the cheapest settings with which a simulated fleet meets a goal for its jobs' wait.
//
// It searches with rough runs, which are quick, and checks what it finds with full runs on other seeds.
// Which runs it makes depends only on their results, so the outcome is the same on any number of cores.
package tune

import (
	"context"
	"math"
	"slices"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
)

const (
	searchSeeds, checkSeeds = 3, 5
	// searchOffset keeps the search's seeds apart from the user's, which begin the check's.
	searchOffset = 1000
	// searches bounds how often a failed check sends the search on. After that the settings only grow safer.
	searches = 4
	// nearBest is how far above the shortest possible wait a fleet may be, and still be called the best.
	nearBest = 1.05
)

// A Problem is what to tune, and for what.
type Problem struct {
	// Config has every setting that is not searched. Its MinInstances is the lowest to try.
	Config simulate.Config
	// Fixed says whether the user gave a flag, such as "hold-seconds", whose value in Config must then stay.
	Fixed func(flag string) bool
	// Workload returns the jobs for a seed. It is called from several goroutines.
	Workload func(seed uint64) workload.Workload
	// Goal is the longest p95 wait, in seconds.
	Goal float64
	// Progress is told of each run that ends, one at a time.
	Progress func(stage string, runs int)
}

// Settings are the inputs that are searched, by their names in the modules.
type Settings struct {
	// TargetWaitSeconds is 0 if the user asked for the Demand policy.
	TargetWaitSeconds float64 `json:"target_wait_seconds,omitempty"`
	TargetUtilization float64 `json:"target_utilization"`
	HoldSeconds       int     `json:"hold_seconds"`
	MinInstances      int     `json:"min_instances"`
}

// In returns a run with these settings.
func (s Settings) In(c simulate.Config) simulate.Config {
	c.TargetWaitSeconds, c.TargetUtilization, c.HoldSeconds, c.MinInstances = s.TargetWaitSeconds, s.TargetUtilization, s.HoldSeconds, s.MinInstances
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
	return newTuner(ctx, p, simulateQuietly).tune()
}

func simulateQuietly(ctx context.Context, c simulate.Config, w workload.Workload) (simulate.Result, error) {
	return simulate.Run(ctx, c, w, nil)
}

type tuner struct {
	Problem
	*lab
	space    space
	rejected []Trial
}

func newTuner(ctx context.Context, p Problem, run simulator) *tuner {
	return &tuner{Problem: p, lab: newLab(ctx, p, run), space: newSpace(p)}
}

func (t *tuner) tune() (Outcome, error) {
	safest := t.space.safest()
	shortest := t.rough(safest, math.Inf(1), math.Inf(1)).Wait()
	goal := t.Goal
	var choice Trial
	if shortest <= goal || t.check(safest, math.Inf(1)).Wait() <= goal {
		choice = t.cheapest(goal, max(goal, shortest))
	}
	if choice.Results == nil {
		t.rejected, goal = nil, nearBest*t.check(safest, math.Inf(1)).Wait()
		choice = t.cheapest(goal, max(goal, shortest))
	}
	outcome := Outcome{Choice: choice, Met: choice.Wait() <= t.Goal, Tried: t.tried(), Rejected: t.rejected}
	if !outcome.Met {
		outcome.Limits = t.limits()
	}
	outcome.Runs = t.runs
	return outcome, context.Cause(t.ctx)
}

// cheapest returns the first candidate that meets a goal in the check, or no trial if even the safest fails.
// The search aims at a rough wait of bar, which falls with each candidate that fails.
func (t *tuner) cheapest(goal, bar float64) Trial {
	shapes, candidate := t.space.coarse(), t.space.safest()
	for attempt := 0; t.ctx.Err() == nil; attempt++ {
		candidate = t.space.safer(candidate)
		if attempt < searches {
			if found := t.search(shapes, bar); found.Results != nil {
				candidate, bar = found.Settings, found.Wait()
			}
		}
		checked := t.check(candidate, goal)
		if checked.Wait() <= goal {
			return checked
		}
		if t.rejected = append(t.rejected, checked); candidate == t.space.safest() {
			break
		}
		// One seed can miss by far where another does not miss at all, so a miss only halves the bar.
		bar *= max(goal/checked.Wait(), 0.5)
		shapes = t.space.around(candidate)
	}
	return Trial{}
}

func (t *tuner) wasRejected(s Settings) bool {
	return slices.ContainsFunc(t.rejected, func(r Trial) bool { return r.Settings == s })
}
