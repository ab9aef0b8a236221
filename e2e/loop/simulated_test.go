package loop

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A seed picks the phases of the reads and the alarms, and the instances that are stopped.
const seeds = 21

// simulate runs the command once for each seed.
func simulate(t *testing.T, command string, tr trace, span time.Duration) (runs []result) {
	args := []string{
		"simulate", "--platform=ecs", "--csv=-", "--json", "--less-favourable=false", "--fetch-pause-ms=100", fmt.Sprint("--true-slots=", slots),
		fmt.Sprint("--ingestion-seconds=", ingestion.Seconds()), fmt.Sprint("--alarm-lookback-periods=", lookback),
	}
	for input, value := range moduleInputs() {
		args = append(args, fmt.Sprintf("--%s=%v", strings.ReplaceAll(input, "_", "-"), value))
	}
	for seed := range seeds {
		cmd := exec.CommandContext(t.Context(), command, append(args, fmt.Sprint("--seed=", seed+1))...)
		var log strings.Builder
		cmd.Stdin, cmd.Stderr = strings.NewReader(tr.csv()), &log
		output, err := cmd.Output()
		require.NoError(t, err, &log)
		var run struct {
			result
			Minutes float64 `json:"minutes"`
		}
		require.NoError(t, json.Unmarshal(output, &run))
		// The simulator runs on past the span. Only the minimum is taken off, so a fleet that lingers still counts.
		run.InstanceMinutes -= minInstances * (run.Minutes - span.Minutes())
		runs = append(runs, run.result)
	}
	return runs
}

func (tr trace) csv() string {
	var text strings.Builder
	text.WriteString("arrival_seconds,duration_seconds\n")
	for _, length := range tr.jobs {
		fmt.Fprintf(&text, "0,%g\n", length.Seconds())
	}
	return text.String()
}

func spread(runs []result, figure func(result) float64) (least, mean, most float64) {
	values := make([]float64, len(runs))
	for i, run := range runs {
		values[i] = figure(run)
		mean += values[i] / float64(len(runs))
	}
	return slices.Min(values), mean, slices.Max(values)
}
