package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/clouds"
)

func TestSimulatePrintsOneJSONObject(t *testing.T) {
	term := newTerminal(t, clouds.CloudWatch)
	require.Zero(t, term.run("simulate", "--platform", "ecs", "--scenario", "from-zero", "--json"), term.stderr.String())
	var report map[string]any
	require.NoError(t, json.Unmarshal([]byte(term.stdout.String()), &report))
	assert.Subset(t, report, map[string]any{"peak_instances": 1.0, "needed_instances": 1.0, "min_instances": 0.0, "modelled": true})
	assert.InDelta(t, report["first_scale_out_seconds"].(float64)+60, report["p95_wait_seconds"], 0.01)
	assert.Subset(t, report["less_favourable"], map[string]any{"open_buckets": true, "peak_instances": 1.0})
}

func TestSimulateAWaitTargetBesideThePeers(t *testing.T) {
	term := newTerminal(t, clouds.CloudWatch)
	require.Zero(t, term.run(strings.Fields(
		"simulate --platform ecs --scenario tiny --slots-per-instance 8 --target-wait-seconds 140 --watcher --peer keda,aws --less-favourable=false --json")...), term.stderr.String())
	var report struct {
		simulate.Result
		Peers map[string]simulate.Result
	}
	require.NoError(t, json.Unmarshal([]byte(term.stdout.String()), &report))
	assert.Equal(t, 1, report.PeakInstances)
	assert.Greater(t, report.Peers["keda"].PeakInstances, 50)
	assert.Equal(t, 100_000, report.Peers["aws"].Jobs)
}

func TestWithNoPolicyThereIsAWaitTarget(t *testing.T) {
	const quick = "simulate --platform ecs --scenario from-zero --less-favourable=false "
	for args, want := range map[string]float64{
		quick: 140, quick + "--startup-seconds 20": 100, quick + "--policy demand": 0, quick + "--baseline": 0, "cost": 140, "cost --policy demand": 0,
	} {
		term := newTerminal(t, clouds.CloudWatch)
		require.Zero(t, term.run(strings.Fields(args+" --json")...), term.stderr.String())
		var report simulate.Inputs
		require.NoError(t, json.Unmarshal([]byte(term.stdout.String()), &report))
		assert.InDelta(t, want, report.TargetWaitSeconds, 0, args)
		assert.Zero(t, report.SlotsPerInstance, args)
		assert.Equal(t, want > 0, strings.Contains(term.stderr.String(), "the start-up plus 80 s"), args)
	}
}

func TestTheTruthCanDifferFromWhatIsStated(t *testing.T) {
	term := newTerminal(t, clouds.CloudWatch)
	require.Zero(t, term.run(strings.Fields("simulate --platform ecs --scenario from-zero --watcher --embed --peer keda-tuned "+
		"--slots-per-instance 8 --true-slots 2 --true-startup-seconds 200 --store-tells workers,slots")...), term.stderr.String())
	assert.Contains(t, term.stdout.String(), "of 2 slots (8 stated), start-up 200 s (60 s stated)")
	assert.Regexp(t, `(?s)tuned KEDA.*p95 wait +2\d\d\.\d s.*jobs late +100\.0%`, term.stdout.String())
}

func TestARandomScenarioDrawsOnlyTheSettingsThatAreNotGiven(t *testing.T) {
	term := newTerminal(t, clouds.CloudWatch)
	require.Zero(t, term.run(strings.Fields(
		"simulate --platform cloudrun --scenario random --seed 3 --slots-per-instance 5 --target-wait-seconds 400 --watcher --json")...), term.stderr.String())
	var report simulate.Config
	require.NoError(t, json.Unmarshal([]byte(term.stdout.String()), &report))
	assert.Equal(t, []int{5, 300}, []int{report.SlotsPerInstance, report.MaxInstances})
}

func TestSimulateACSVToATableAndAPage(t *testing.T) {
	folder := t.TempDir()
	jobs, page := filepath.Join(folder, "a&b'.csv"), filepath.Join(folder, "page.html")
	require.NoError(t, os.WriteFile(jobs, []byte("arrival,duration\n0,10\n0,10\n"), 0o600))

	term := newTerminal(t, clouds.CloudWatch)
	require.Zero(t, term.run("simulate", "--platform", "cloudrun", "--csv", jobs, "--html", page, "--slots-per-instance", "1", "--max-instances", "1"))
	assert.Regexp(t, `mean wait +5\.0 s +5\.0 s`, term.stdout.String())
	assert.Contains(t, term.stdout.String(), "Modelled, not measured")

	html, err := os.ReadFile(page)
	require.NoError(t, err)
	assert.Contains(t, string(html), "<h1>a&amp;b&#39;.csv on cloudrun")
	assert.Equal(t, 6, strings.Count(string(html), "<polyline"))
	assert.NotRegexp(t, `src=|href=|url\(|<script|NaN|ZgotmplZ`, string(html))
}

func TestSimulateRefusals(t *testing.T) {
	bad := filepath.Join(t.TempDir(), "bad.csv")
	require.NoError(t, os.WriteFile(bad, []byte("arrival,duration\n0,10\n5,soon\n"), 0o600))
	for args, want := range map[string]string{
		"":                                                        "use ecs, cloudrun, containerapps or kubernetes",
		"--platform ecs --target-utilization 70":                  "--target-utilization is 70: use the greatest share of slots to keep busy, above 0 and at most 1",
		"--platform ecs --interval-seconds 45":                    "10, 15, 20, 30 or 60",
		"--platform ecs --max-instances 1001":                     "use 1 to 1000",
		"--platform cloudrun --ecsprotect":                        "use it with --platform ecs",
		"--platform ecs --target-wait-seconds 0.5":                "from 1 to 86400 seconds",
		"--platform ecs --watcher --policy demand":                "use it without --policy demand",
		"--platform ecs --policy wait":                            "use demand, or leave it out",
		"--platform ecs --policy demand --target-wait-seconds 90": "give either",
		"--platform ecs --target-wait-seconds 0":                  "from 1 to 86400 seconds",
		"--platform ecs --true-slots -1":                          "--true-slots is -1: use the number of jobs",
		"--platform ecs --store-tells ages":                       "use any of workers, slots",
		"--platform ecs --peer hpa":                               "use any of keda, keda-tuned and aws",
		"--platform ecs --per-queue mail=4":                       "use JSON",
		`--platform ecs --per-queue {"mail":{"slots":4}}`:         `use this workload's queues, ["default"]`,
		"--platform ecs --lost-pushes 5":                          "use a fraction",
		"--platform ecs --html .":                                 "a folder",
		"--platform ecs --arrival-column at":                      "give it with --csv",
		"--platform ecs --instance-hour-price -1":                 "use dollars",
		"--platform ecs --html --json":                            "give it the name of the file",
		"--platform ecs --html no/such/a.html":                    "use a folder that exists",
		"--platform ecs --csv " + bad:                             "line 3",
		"--platform ecs --scenario jump --csv a.csv":              "none of the others",
	} {
		term := newTerminal(t, clouds.CloudWatch)
		assert.Equal(t, 1, term.run(append([]string{"simulate"}, strings.Fields(args)...)...), args)
		assert.Contains(t, term.stderr.String(), want)
	}
}

func TestSimulateSaysWhichColumnsItRead(t *testing.T) {
	jobs := filepath.Join(t.TempDir(), "jobs.csv")
	require.NoError(t, os.WriteFile(jobs, []byte("created_at,scheduled_at,latency,perform_ms\n0,0,1,10000\n0,10,1,10000\n"), 0o600))
	term := newTerminal(t, clouds.CloudWatch)
	require.Zero(t, term.run(strings.Fields("simulate --platform ecs --slots-per-instance 1 --max-instances 1 --less-favourable=false "+
		"--instance-hour-price 0.5 --arrival-column scheduled_at --duration-column perform_ms --csv "+jobs)...), term.stderr.String())
	assert.Contains(t, term.stderr.String(), `jobs.csv: 2 jobs, with arrivals from "scheduled_at" and durations from "perform_ms"`)
	assert.Regexp(t, `(?s)p95 wait +0\.0 s.*dollars a month +\$365\.00`, term.stdout.String())
}

func TestThePageNeverOverwritesTheJobs(t *testing.T) {
	t.Chdir(t.TempDir())
	const jobs = "arrival,duration\n0,10\n"
	require.NoError(t, os.WriteFile("x.csv", []byte(jobs), 0o600))
	require.NoError(t, os.Symlink("x.csv", "soft.html"))
	require.NoError(t, os.Link("x.csv", "hard.html"))
	redirected, err := os.Open("x.csv")
	require.NoError(t, err)
	defer redirected.Close()

	for _, command := range []string{"simulate", "tune --p95-wait-seconds 30"} {
		for _, files := range []string{"x.csv --html x.csv", "x.csv --html ./x.csv", "x.csv --html soft.html", "x.csv --html hard.html", "- --html x.csv"} {
			root := newRootCommand(platform{})
			root.SetIn(redirected)
			root.SetArgs(strings.Fields(command + " --platform ecs --csv " + files))
			require.ErrorContains(t, root.ExecuteContext(t.Context()), "would overwrite it", files)
		}
	}
	kept, err := os.ReadFile("x.csv")
	require.NoError(t, err)
	assert.Equal(t, jobs, string(kept))
}

func variablesOf(t *testing.T, platform simulate.Platform) (variables string) {
	files, err := filepath.Glob("../../terraform/" + string(platform) + "/variables*.tf")
	require.NoError(t, err)
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		variables += string(source)
	}
	return variables
}

func TestSimulateFlagsHaveTheModulesNamesAndDefaults(t *testing.T) {
	flags := newSimulateCommand().Flags()
	for _, platform := range simulate.Platforms() {
		variables := variablesOf(t, platform)
		for _, input := range []string{"slots_per_instance", "interval_seconds", "min_instances", "max_instances", "target_utilization", "startup_seconds", "hold_seconds"} {
			declared := regexp.MustCompile(`(?s)variable "` + input + `" \{.*?\n  default += (\S+)`).FindStringSubmatch(variables)
			require.NotNil(t, declared, input)
			assert.Equal(t, strings.Replace(declared[1], "null", "0", 1), flags.Lookup(strings.ReplaceAll(input, "_", "-")).DefValue, "%s of %s", input, platform)
		}
	}
}

func TestOnlyLongRunsShowProgress(t *testing.T) {
	var log strings.Builder
	var now time.Time
	progress := progressPrinter(&log, func() time.Time { return now })
	for second := range 7 {
		progress(float64(second) / 10)
		now = now.Add(time.Second)
	}
	assert.Equal(t, "simulating: 30%\nsimulating: 60%\n", log.String())
}
