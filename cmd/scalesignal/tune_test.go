package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/clouds"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
)

// smallTuning has 20 ten-minute jobs arrive at once, which three waiting instances can start and two cannot.
func smallTuning(t *testing.T, flags string) []string {
	jobs := filepath.Join(t.TempDir(), "jobs.csv")
	require.NoError(t, os.WriteFile(jobs, []byte("arrival,duration\n"+strings.Repeat("0,600\n", 20)), 0o600))
	return strings.Fields("tune --csv " + jobs + " --interval-seconds 60 --target-utilization 1 --hold-seconds 300 " + flags)
}

type tuned struct {
	simulate.Result
	Inputs  map[string]float64
	GoalMet bool `json:"goal_met"`
	Limits  []struct{ Cause string }
	Command string
}

func runForJSON(t *testing.T, status int, args ...string) (printed tuned, stderr string) {
	term := newTerminal(t, clouds.CloudWatch)
	require.Equal(t, status, term.run(append(args, "--json")...), term.stderr.String())
	require.NoError(t, json.Unmarshal([]byte(term.stdout.String()), &printed))
	return printed, term.stderr.String()
}

func TestSimulateRepeatsWhatTunePrints(t *testing.T) {
	got, progress := runForJSON(t, 0, smallTuning(t, "--platform ecs --p95-wait-seconds 5 --max-instances 6 --instance-hour-price 0.1")...)
	assert.Equal(t, map[string]float64{"target_wait_seconds": 150, "target_utilization": 1, "hold_seconds": 300, "min_instances": 3}, got.Inputs)
	assert.True(t, got.GoalMet)
	assert.Equal(t, []float64{0, 3 * 40, 3 * 73}, []float64{got.P95WaitSeconds, got.InstanceMinutes, got.DollarsPerMonth})
	assert.Contains(t, progress, "checking: run ")

	again, _ := runForJSON(t, 0, strings.Fields(got.Command)[1:]...)
	assert.Equal(t, got.Result, again.Result)
}

func TestTuneNamesWhatLimitsTheWait(t *testing.T) {
	got, stderr := runForJSON(t, 1, smallTuning(t, "--platform ecs --p95-wait-seconds 5 --max-instances 2 --target-wait-seconds 200")...)
	assert.False(t, got.GoalMet)
	assert.InDelta(t, 600, got.P95WaitSeconds, 0.01)
	assert.Equal(t, "maximum", got.Limits[0].Cause)
	assert.Contains(t, stderr, "the best is about 600.0 s, limited by the maximum and the job length")
}

func TestTunePrintsTheModulesInputsAndAPage(t *testing.T) {
	page := filepath.Join(t.TempDir(), "page.html")
	term := newTerminal(t, clouds.CloudWatch)
	require.Zero(t, term.run(smallTuning(t, "--platform containerapps --watcher --p95-wait-seconds 900 --target-wait-seconds 200 --max-instances 4 --html "+page)...))

	lines := strings.Split(term.stdout.String(), "\n\n")[2]
	assert.Contains(t, lines, "A minimum of 0 needs the watcher input")
	pasted, diagnostics := hclsyntax.ParseConfig([]byte(lines), "", hcl.InitialPos)
	require.Empty(t, diagnostics)
	inputs := pasted.Body.(*hclsyntax.Body).Attributes
	require.Len(t, inputs, 4)
	for _, platform := range simulate.Platforms() {
		for name := range inputs {
			assert.Contains(t, variablesOf(t, platform), fmt.Sprintf("variable %q", name))
		}
	}

	html, err := os.ReadFile(page)
	require.NoError(t, err)
	for _, marked := range []string{"<title>chosen: p95 wait", "<title>KEDA: p95 wait", "<title>AWS&#39;s recipe: p95 wait", "goal: 900 s"} {
		assert.Contains(t, string(html), marked)
	}
	assert.NotRegexp(t, `src=|href=|url\(|<script|NaN|Inf|ZgotmplZ`, string(html))
}

func TestTuneRefusals(t *testing.T) {
	for args, want := range map[string]string{
		"--platform ecs":                                            "give the goal with --p95-wait-seconds",
		"--platform ecs --p95-wait-seconds NaN":                     "use more than 0",
		"--platform ecs --p95-wait-seconds 0":                       "use more than 0",
		"--p95-wait-seconds 30":                                     "use ecs, cloudrun, containerapps or kubernetes",
		"--platform ecs --p95-wait-seconds 30 --baseline":           "has no module to tune",
		"--platform ecs --p95-wait-seconds 30 --hold-seconds 0":     "from 1 to 86400",
		`--platform ecs --p95-wait-seconds 30 --per-queue {"a":{}}`: "use this workload's queues",
	} {
		term := newTerminal(t, clouds.CloudWatch)
		assert.Equal(t, 1, term.run(append([]string{"tune"}, strings.Fields(args)...)...), args)
		assert.Contains(t, term.stderr.String(), want)
	}
}

func TestAFilesNameStaysOneWordInTheCommand(t *testing.T) {
	assert.Equal(t, "a/jobs-1.csv", shellWord("a/jobs-1.csv"))
	assert.Equal(t, `'it'\''s $(x).csv'`, shellWord("it's $(x).csv"))
}

// BenchmarkTuneAnHour tunes 50,000 ten-second jobs, whose rate triples and then falls by half. The aim is three
// minutes on two cores, in 1 GB. It also reports the time as a ratio to that of simulate.
func BenchmarkTuneAnHour(b *testing.B) {
	g := workload.NewGenerator(1)
	g.From = 20 * time.Minute
	var trace strings.Builder
	for _, job := range g.Flow(40*time.Minute, g.Steps(10*time.Second, 20*time.Minute, 70, 220, 130)).Jobs {
		fmt.Fprintf(&trace, "%.4f,%.4f\n", job.Arrival.Seconds(), job.Duration.Seconds())
	}
	run := func(b *testing.B, args string) {
		root := newRootCommand(platform{})
		root.SetArgs(strings.Fields(args))
		root.SetIn(strings.NewReader(trace.String()))
		root.SetOut(io.Discard)
		root.SetErr(io.Discard)
		require.NoError(b, root.ExecuteContext(b.Context()))
	}
	for _, platform := range simulate.Platforms() {
		b.Run(string(platform), func(b *testing.B) {
			flags, began := " --csv - --platform "+string(platform), time.Now()
			run(b, "simulate --target-wait-seconds 120"+flags)
			simulating := time.Since(began)
			for b.Loop() {
				run(b, "tune --p95-wait-seconds 30"+flags)
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.Sys)/1e6, "peak-MB")
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/simulating.Seconds(), "x-simulate")
		})
	}
}
