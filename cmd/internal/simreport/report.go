// Package simreport shows the results of a simulation, or of tuning, as a table, as JSON and as a page.
package simreport

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/scalesignal/scalesignal/cmd/internal/replay"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
)

// Report is a run, and the same run under less favourable assumptions.
type Report struct {
	Workload string `json:"workload"`
	// Trace is nil for a scenario.
	Trace *workload.Trace `json:"csv,omitempty"`
	// Replay is nil but for a recording.
	Replay *replay.Replay `json:"recording,omitempty"`
	simulate.Config
	simulate.Result
	// Modelled is always true, and tells readers of the JSON that no cloud was measured.
	Modelled       bool `json:"modelled"`
	LessFavourable *Run `json:"less_favourable,omitempty"`
	// Peers ran on the same workload.
	Peers map[simulate.Peer]*simulate.Result `json:"peers,omitempty"`
	Plots Plots                              `json:"-"`
}

// Run is a result with its assumptions.
type Run struct {
	simulate.Assumptions
	simulate.Result
}

const caveat = "Modelled, not measured: the sampler and sink are real, the cloud is a fake and its autoscaler a model."

// WriteJSON writes one object.
func (r Report) WriteJSON(w io.Writer) error {
	r.Modelled = true
	return writeJSON(w, r)
}

func writeJSON(w io.Writer, object any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(object)
}

// WriteText writes a table.
func (r Report) WriteText(w io.Writer) error {
	_, err := fmt.Fprintf(w, "%s\n%s\n\n%s\n%s\n", r.title(), r.settings(), aligned(r.rows("as assumed")), strings.Join(r.notes(), "\n"))
	return err
}

func (r Report) notes() []string { return append(r.replayNotes(), caveat) }

func aligned(rows [][]string) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	_ = table.Flush() // a Builder takes everything
	return text.String()
}

func (r Report) title() string {
	policy := "the Demand policy"
	if r.Baseline {
		policy = "the hand-made baseline"
	} else if r.TargetWaitSeconds > 0 {
		policy = fmt.Sprintf("a wait target of %g s", r.TargetWaitSeconds)
	}
	if r.Watcher {
		policy += " and a watcher"
	}
	if r.Protect {
		policy += " and ecsprotect"
	}
	if r.Exec {
		policy += " and exec"
	}
	return fmt.Sprintf("%s on %s, with %s", r.Workload, r.Platform, policy)
}

func (r Report) settings() string {
	text := fmt.Sprintf("%d jobs in %.0f min; %d to %d instances of %d slots", r.Jobs, r.Minutes, r.MinInstances, r.MaxInstances, r.Slots())
	switch {
	case r.SlotsPerInstance == 0 && r.TrueSlots == 0:
		text += " (made up: give --true-slots)"
	case r.SlotsPerInstance != 0 && r.SlotsPerInstance != r.Slots():
		text += fmt.Sprintf(" (%d stated)", r.SlotsPerInstance)
	}
	if r.TargetUtilization > 0 {
		text += fmt.Sprintf(", utilisation %g", r.TargetUtilization)
	}
	if text += fmt.Sprintf(", start-up %d s", r.Startup()); r.Startup() != r.StartupSeconds {
		text += fmt.Sprintf(" (%d s stated)", r.StartupSeconds)
	}
	return fmt.Sprintf("%s, seed %d", text, r.Seed)
}

// rows begins with the headings, of which the first names the main run.
func (r Report) rows(heading string) (rows [][]string) {
	if r.Replay != nil {
		return r.replayRows()
	}
	headings, results := []string{"", heading}, []simulate.Result{r.Result}
	if r.LessFavourable != nil {
		headings, results = append(headings, "less favourable"), append(results, r.LessFavourable.Result)
	}
	for _, peer := range slices.Sorted(maps.Keys(r.Peers)) {
		headings, results = append(headings, peerName(peer)), append(results, *r.Peers[peer])
	}
	rows = append(rows, headings)
	add := func(name string, cell func(simulate.Result) any) {
		row := []string{name}
		for _, result := range results {
			row = append(row, fmt.Sprint(cell(result)))
		}
		rows = append(rows, row)
	}
	add("first scale-out", firstScaleOut)
	add("mean wait", func(r simulate.Result) any { return fmt.Sprintf("%.1f s", r.MeanWaitSeconds) })
	add("p95 wait", func(r simulate.Result) any { return fmt.Sprintf("%.1f s", r.P95WaitSeconds) })
	if r.TargetWaitSeconds > 0 {
		add("jobs late", func(r simulate.Result) any { return fmt.Sprintf("%.1f%%", 100*r.LateShare) })
	}
	add("peak size", func(r simulate.Result) any { return fmt.Sprintf("%d (%d needed)", r.PeakInstances, r.NeededInstances) })
	add("final size", func(r simulate.Result) any { return r.FinalInstances })
	add("instance-minutes", instanceMinutes)
	add("  starting, busy, idle", spent)
	if r.InstanceHourPrice > 0 {
		add("dollars a month", func(r simulate.Result) any { return fmt.Sprintf("$%.2f", r.DollarsPerMonth) })
	}
	add("direction changes", func(r simulate.Result) any { return r.DirectionChanges })
	add("jobs interrupted", func(r simulate.Result) any { return r.JobsInterrupted })
	add("jobs not started", func(r simulate.Result) any { return r.JobsNotStarted })
	if r.RolloutSeconds > 0 {
		add("rollout", rollout)
	}
	return rows
}

func firstScaleOut(result simulate.Result) any {
	if result.FirstScaleOutSeconds == nil {
		return "never"
	}
	return fmt.Sprintf("%.0f s", *result.FirstScaleOutSeconds)
}

func instanceMinutes(result simulate.Result) any {
	used, ideal := result.InstanceMinutes, result.IdealInstanceMinutes
	if ideal == 0 {
		return fmt.Sprintf("%.0f", used)
	}
	return fmt.Sprintf("%.0f (%.2f × the ideal %.0f)", used, used/ideal, ideal)
}

// spent counts an instance that is stopping as busy, since it stays only to finish its jobs.
func spent(result simulate.Result) any {
	s := result.Spent
	return fmt.Sprintf("%.0f, %.0f, %.0f", s.Starting, s.Busy+s.Stopping, s.Idle)
}

func rollout(result simulate.Result) any {
	if result.OutdatedInstances > 0 {
		return fmt.Sprintf("not ended (%d old instances left)", result.OutdatedInstances)
	}
	return fmt.Sprintf("%d s", result.RolloutSeconds)
}

func peerName(peer simulate.Peer) string {
	return map[simulate.Peer]string{simulate.KEDA: "KEDA", simulate.TunedKEDA: "tuned KEDA", simulate.AWSRecipe: "AWS's recipe"}[peer]
}
