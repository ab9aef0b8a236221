package simreport

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/scalesignal/scalesignal/cmd/internal/replay"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
	"github.com/scalesignal/scalesignal/cmd/internal/tune"
)

// Tuning is what tuning found.
type Tuning struct {
	tune.Outcome
	Goal float64
	// Report is what Command prints: the choice on the user's seed.
	Report  Report
	Command string
	// SameJobs says that every seed had the same jobs.
	SameJobs bool
}

// WriteJSON writes one object.
func (t Tuning) WriteJSON(w io.Writer) error {
	type check struct {
		Seed            uint64  `json:"seed"`
		P95WaitSeconds  float64 `json:"p95_wait_seconds"`
		InstanceMinutes float64 `json:"instance_minutes"`
	}
	type inputs struct {
		tune.Settings
		// These are as the user gave them, or 0.
		TargetUtilization float64 `json:"target_utilization"`
		HoldSeconds       int     `json:"hold_seconds"`
	}
	var checks []check
	for i, r := range t.Choice.Results {
		checks = append(checks, check{t.Choice.Seeds[i], r.P95WaitSeconds, r.InstanceMinutes})
	}
	r := t.Report
	return writeJSON(w, struct {
		Workload string            `json:"workload"`
		Trace    *workload.Trace   `json:"csv,omitempty"`
		Replay   *replay.Replay    `json:"recording,omitempty"`
		Platform simulate.Platform `json:"platform"`
		Goal     float64           `json:"goal_p95_wait_seconds"`
		Met      bool              `json:"goal_met"`
		Inputs   inputs            `json:"inputs"`
		simulate.Result
		Checks         []check                            `json:"checks"`
		Limits         []tune.Limit                       `json:"limits,omitempty"`
		Command        string                             `json:"command"`
		Modelled       bool                               `json:"modelled"`
		LessFavourable *Run                               `json:"less_favourable,omitempty"`
		Peers          map[simulate.Peer]*simulate.Result `json:"peers,omitempty"`
	}{r.Workload, r.Trace, r.Replay, r.Platform, t.Goal, t.Met, inputs{t.Choice.Settings, r.TargetUtilization, r.HoldSeconds}, r.Result,
		checks, t.Limits, t.Command, true, r.LessFavourable, r.Peers})
}

// WriteText writes the lines to paste, and what they rest on.
func (t Tuning) WriteText(w io.Writer) error {
	parts := []string{t.title(), t.verdict(), "  " + strings.ReplaceAll(t.inputs(), "\n", "\n  ")}
	if limits := t.limits(); limits != nil {
		parts = append(parts, strings.Join(limits, "\n"))
	}
	parts = append(parts, strings.TrimSuffix(aligned(t.Report.rows("chosen")), "\n"), strings.Join(t.checked(), "\n"), "  "+t.Command,
		strings.Join(t.Report.notes(), "\n"))
	_, err := fmt.Fprintln(w, strings.Join(parts, "\n\n"))
	return err
}

func (t Tuning) title() string {
	return fmt.Sprintf("%s on %s, tuned for a p95 wait of %g s", t.Report.Workload, t.Report.Platform, t.Goal)
}

func (t Tuning) verdict() string {
	switch {
	case t.Met && t.Report.Platform == simulate.Kubernetes:
		return "These are the cheapest settings found that meet the goal. Paste them into the chart's values:"
	case t.Met:
		return "These are the cheapest settings found that meet the goal. Paste them into the module:"
	}
	return fmt.Sprintf("No settings meet the goal. The best that can be had is a p95 wait of about %.1f s, with:", t.Choice.Wait())
}

// inputs is HCL, as terraform fmt would leave it, or YAML for the chart.
func (t Tuning) inputs() string {
	c := t.Report.Config
	var text strings.Builder
	fmt.Fprintf(&text, "# For instances of %d slots, max_instances = %d, startup_seconds = %d and interval_seconds = %d.\n",
		c.Slots(), c.MaxInstances, max(c.StartupSeconds, 1), c.IntervalSeconds)
	if c.Platform == simulate.ContainerApps && !c.Watcher {
		text.WriteString("# For a module with the scaler input. Without it the rule asks the watcher: tune that with --watcher.\n")
	}
	separator := "\t= "
	switch {
	case c.Platform == simulate.Kubernetes:
		separator = ": "
	case c.MinInstances == 0:
		text.WriteString("# A minimum of 0 needs the watcher input too. The watcher's cost is not counted.\n")
	}
	if c.TargetWaitSeconds > t.Goal && t.Met {
		text.WriteString("# The target is above the goal. On other jobs than these, the wait may reach it.\n")
	}
	lines := [][]string{{"target_wait_seconds", fmt.Sprint(c.TargetWaitSeconds)}, {"min_instances", fmt.Sprint(c.MinInstances)}}
	if c.TargetWaitSeconds == 0 {
		lines[0] = []string{"policy", `"demand"`}
	}
	if c.TargetUtilization > 0 {
		lines = append(lines, []string{"target_utilization", fmt.Sprint(c.TargetUtilization)})
	}
	if c.HoldSeconds > 0 {
		lines = append(lines, []string{"hold_seconds", fmt.Sprint(c.HoldSeconds)})
	}
	table := tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)
	for _, line := range lines {
		fmt.Fprintln(table, strings.Join(line, separator))
	}
	_ = table.Flush() // a Builder takes everything
	return strings.TrimSuffix(text.String(), "\n")
}

func (t Tuning) limits() (sentences []string) {
	if !t.Met && len(t.Limits) == 0 {
		return []string{"No one change to the maximum, the start-up, the jobs' length or the fetch pauses shortens the wait. " +
			"What is left is the time to notice a job and pick it up."}
	}
	for _, limit := range t.Limits {
		sentences = append(sentences, fmt.Sprintf("Limited by the %s: the wait would be about %.1f s %s.", limit.Cause, limit.P95WaitSeconds, limit.Change))
	}
	return sentences
}

// checked says what the choice rests on, and ends by announcing the command.
func (t Tuning) checked() []string {
	seeds, shortest := t.Choice.Seeds, t.Choice.Wait()
	for _, r := range t.Choice.Results {
		shortest = min(shortest, r.P95WaitSeconds)
	}
	vary := "Each seed draws its own jobs, and its own timing of samples, polls and alarms."
	if t.SameJobs {
		vary = "The seeds share the same jobs, and vary only when samples, polls and alarms fall, and which instance takes a job or is stopped."
	}
	sentences := []string{
		fmt.Sprintf("On seeds %d to %d, which the search did not use, the p95 wait was %.1f to %.1f s.", seeds[0], seeds[len(seeds)-1], shortest, t.Choice.Wait()),
		vary,
	}
	// Cost can fall off a cliff just past the goal, and a user would want to know.
	const nearly, farLess = 1.2, 0.75
	if i := slices.IndexFunc(t.Tried, func(c tune.Trial) bool { return c.Wait() <= nearly*t.Goal }); t.Met && i >= 0 {
		if near := t.Tried[i]; near.Wait() > t.Goal && near.Cost() < farLess*t.Choice.Cost() {
			sentences = append(sentences, fmt.Sprintf("A slightly looser goal may cost far less: other settings waited %.1f s, for %.0f instance-minutes.", near.Wait(), near.Cost()))
		}
	}
	if t.Report.JobsInterrupted > 0 {
		sentences = append(sentences, "Tuning does not weigh the interrupted jobs. If they matter, give --hold-seconds, or --ecsprotect on ECS.")
	}
	if len(t.Report.Peers) > 0 {
		sentences = append(sentences, "The other autoscalers run with the chosen settings, as far as they have them.")
	}
	return append(sentences, fmt.Sprintf("The table shows seed %d. This command repeats it:", seeds[0]))
}
