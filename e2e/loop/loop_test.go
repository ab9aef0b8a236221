package loop

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/testenv"
)

var enabled = flag.Bool("loop", false, "run the closed loop, and write its table into docs/figures.md")

const (
	slots                      = 8
	minInstances, maxInstances = 1, 12
	startup                    = time.Minute
	targetWait                 = startup + 80*time.Second
	ingestion                  = 10 * time.Second

	// repeats is how often each trace runs for real. River records ends in batches, so short jobs seem up to three
	// times as long, by where in a batch a run's reads fall. A median would jump between those cases, so means are compared.
	repeats = 6
	// tolerance is the share of a real figure by which the simulator's may differ.
	tolerance = 0.25
)

// moduleInputs are also the simulator's flags. Beside the platform's bounds, nothing is stated but the target.
func moduleInputs() map[string]any {
	return map[string]any{"min_instances": minInstances, "max_instances": maxInstances, "target_wait_seconds": targetWait.Seconds()}
}

// A trace is the lengths of jobs that all arrive at once.
type trace struct {
	name, title string
	jobs        []time.Duration
}

func traces() []trace {
	random := rand.New(rand.NewPCG(1, 1))
	long := make([]time.Duration, 160)
	for i := range long {
		long[i] = time.Duration(20_000+random.IntN(20_000)) * time.Millisecond
	}
	return []trace{
		{"short", "20,000 jobs of 26 ms", slices.Repeat([]time.Duration{26 * time.Millisecond}, 20_000)},
		{"long", "160 jobs of 20 to 40 s", long},
	}
}

type result struct {
	MeanWait        float64 `json:"mean_wait_seconds"`
	P95Wait         float64 `json:"p95_wait_seconds"`
	InstanceMinutes float64 `json:"instance_minutes"`
	Peak            float64 `json:"peak_instances"`
}

func TestSimulatorAgreesWithRiver(t *testing.T) {
	if !*enabled {
		t.Skip(`it takes over ten minutes: run "make loop"`)
	}
	worker, command := testenv.Build(t, "e2e", "./loop/worker"), testenv.Build(t, ".", "./cmd/scalesignal")

	all := traces()
	measured, spans := make([][repeats]result, len(all)), make([][repeats]time.Duration, len(all))
	ran := t.Run("real", func(t *testing.T) {
		for i, tr := range all {
			for repeat := range repeats {
				t.Run(tr.name, func(t *testing.T) {
					t.Parallel()
					measured[i][repeat], spans[i][repeat] = runReal(t, worker, tr, repeat)
				})
			}
		}
	})
	require.True(t, ran)

	var table strings.Builder
	table.WriteString("| Burst | Figure | Real | Simulated | Difference |\n|---|---|--:|--:|--:|\n")
	for i, tr := range all {
		span := slices.Max(spans[i][:])
		for repeat := range repeats {
			run := &measured[i][repeat]
			assert.Greater(t, run.Peak, float64(minInstances), "%s: the fleet never grew", tr.title)
			assert.LessOrEqual(t, run.P95Wait, 1.15*targetWait.Seconds(), "%s: past the target", tr.title)
			run.InstanceMinutes += minInstances * (span - spans[i][repeat]).Minutes()
		}
		table.WriteString(compare(t, tr, measured[i][:], simulate(t, command, tr, span)))
	}
	t.Logf("over spans of %v:\n%s", spans, &table)
	writeTable(t, table.String())
}

// compare returns a trace's rows, with any miss in bold.
func compare(t *testing.T, tr trace, measured, simulated []result) (rows string) {
	for _, figure := range []struct {
		name, format string
		of           func(result) float64
		mustAgree    bool
	}{
		{"mean wait, s", "%.0f", func(r result) float64 { return r.MeanWait }, true},
		{"p95 wait, s", "%.0f", func(r result) float64 { return r.P95Wait }, true},
		{"instance-minutes", "%.1f", func(r result) float64 { return r.InstanceMinutes }, true},
		{"peak size", "%.0f", func(r result) float64 { return r.Peak }, false}, // one instance is over a quarter of a small fleet
	} {
		summarise := func(runs []result) (float64, string) {
			least, mean, most := spread(runs, figure.of)
			return mean, fmt.Sprintf(strings.ReplaceAll("X (X to X)", "X", figure.format), mean, least, most)
		}
		truth, truthText := summarise(measured)
		model, modelText := summarise(simulated)
		off := model/truth - 1
		difference := fmt.Sprintf("%+.0f%%", 100*off)
		if !figure.mustAgree {
			difference = ""
		} else if !assert.LessOrEqual(t, math.Abs(off), tolerance, "%s: %s", tr.title, figure.name) {
			difference = "**" + difference + "**"
		}
		rows += fmt.Sprintf("| %s | %s | %s | %s | %s |\n", tr.title, figure.name, truthText, modelText, difference)
	}
	return rows
}

func writeTable(t *testing.T, table string) {
	const start, end = "<!-- figures: loop -->\n", "<!-- end -->"
	path := filepath.Join(testenv.Root(t), "docs", "figures.md")
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	before, rest, _ := strings.Cut(string(page), start)
	_, after, found := strings.Cut(rest, end)
	require.True(t, found, "%s has no place for the table: add the lines %q and %q", path, start, end)
	require.NoError(t, os.WriteFile(path, []byte(before+start+table+end+after), 0o644))
}
