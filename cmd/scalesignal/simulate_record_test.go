package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/recording"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/clouds"
	"github.com/scalesignal/scalesignal/core"
)

// recordFleet records a fixed fleet of 30 workers of 10 slots, on a store that tells all that one can. Its load
// follows the day, and keeps 10 slots a queue busy on average.
func recordFleet(t testing.TB, queues int, length time.Duration) (path string) {
	path = filepath.Join(t.TempDir(), "orders.jsonl")
	w, err := recording.NewWriter(path, "orders", recording.Settings{Source: "pg-boss", IntervalSeconds: 10, TargetWaitSeconds: 200, MaxInstances: 50})
	require.NoError(t, err)
	random, depths := rand.New(rand.NewPCG(1, 1)), make([]core.QueueDepth, queues)
	for at := time.Duration(0); at <= length; at += 10 * time.Second {
		for i := range depths {
			job, load := 200*time.Millisecond<<i, 10-6*math.Cos(2*math.Pi*at.Hours()/24)
			depths[i] = core.QueueDepth{
				Queue: fmt.Sprint("notifications_", i), Queued: random.Int64N(2), Running: int64(load + 2*random.Float64() - 0.5), OldestQueued: 200 * time.Millisecond,
				Ended: max(depths[i].Ended, 1e8) + int64(10*load/job.Seconds()+random.Float64()), EndedKnown: true, Workers: 30, WorkersKnown: true, Slots: 300,
				JobDuration: job + 3*time.Millisecond, Due: []core.DueJobs{{In: time.Second, Jobs: 1}},
			}
		}
		require.NoError(t, w.Append(recording.NewRead(time.Unix(1.8e9, 123e6).Add(at), 10*time.Second, depths, &core.Size{Instances: 12, Reason: "steady"})))
	}
	return path
}

func TestAWeekOfTenQueuesIsUnder100MB(t *testing.T) {
	hour, err := os.Stat(recordFleet(t, 10, time.Hour))
	require.NoError(t, err)
	assert.Less(t, 7*24*hour.Size(), int64(100e6))
}

func TestAReplayNeedsOnlyTheRecording(t *testing.T) {
	file, page := recordFleet(t, 3, time.Hour), filepath.Join(t.TempDir(), "page.html")
	term := newTerminal(t, clouds.CloudWatch)
	require.Zero(t, term.run("simulate", "--record", file, "--html", page, "--instance-hour-price=0.1"), term.stderr.String())
	assert.Regexp(t, `^orders.jsonl on ecs, with a wait target of 200 s and a watcher\n.*1 to 50 instances of 10 slots,.*\n\n.*\n`+
		`the fleet that ran +1800 +30.0 +30 +\d s +- +- +\$2190.00\nscalesignal +\d{2} .*\ntuned KEDA +\d{2,3} .*\n\n`+
		`scalesignal would have cost 9\d% less than the fleet that ran, and .* tuned KEDA.\nModelled`, term.stdout.String())
	html, err := os.ReadFile(page)
	require.NoError(t, err)
	assert.Equal(t, 8, strings.Count(string(html), "<polyline"))
	assert.NotRegexp(t, `src=|href=|url\(|<script|NaN|ZgotmplZ`, string(html))

	assert.Equal(t, 1, term.run("simulate", "--record", file, "--html", file))
	assert.Contains(t, term.stderr.String(), "would overwrite it")
}

func TestTuneTakesItsGoalFromTheRecording(t *testing.T) {
	got, _ := runForJSON(t, 0, "tune", "--record", recordFleet(t, 1, 20*time.Minute))
	assert.True(t, got.GoalMet)
	assert.LessOrEqual(t, got.P95WaitSeconds, 200.0)
	again, _ := runForJSON(t, 0, strings.Fields(got.Command)[1:]...)
	assert.Equal(t, got.Result, again.Result)
}

func TestAReplayMakesUpNoSlots(t *testing.T) {
	file := filepath.Join(t.TempDir(), "r")
	require.NoError(t, os.WriteFile(file, []byte(`{"format":1,"fleet":"a"}
{"time":"2026-12-01T09:00:00Z","queues":[{"queue":"q","running":9}]}
{"time":"2026-12-01T09:00:10Z","queues":[{"queue":"q","running":7}]}`), 0o600))
	term := newTerminal(t, clouds.CloudWatch)
	assert.Equal(t, 1, term.run("simulate", "--record", file))
	assert.Contains(t, term.stderr.String(), "give that with --true-slots")
	require.Zero(t, term.run("simulate", "--record", file, "--true-slots=3"))
	assert.Regexp(t, `(?s)the fleet that ran +not shown.*does not count workers`, term.stdout.String())
}

func TestEverySourceIsModelledAsItIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/stores.md")
	require.NoError(t, err)
	for _, source := range sources() {
		store, modelled := modelledStores(1)[source.name]
		require.True(t, modelled, source.name)
		row := regexp.MustCompile("(?m)^\\| \\[`" + source.name + "`.*").FindString(string(page))
		var told []bool
		for _, cell := range strings.Split(row, "|")[3:8] {
			told = append(told, cell == " Yes " || cell == " Mostly ")
		}
		tells := []bool{!store.NoAges, !store.NoEnded, store.TellsWorkers, store.TellsSlots, store.TellsDue}
		assert.Equal(t, told, tells, source.name)
	}
}

func TestASourceTellsOnlyWhatItsStoreCan(t *testing.T) {
	for flags, noEnded := range map[string]bool{"--scenario from-zero": false, "--scenario two-queues": true, "--scenario two-queues --no-ended=false": false} {
		term := newTerminal(t, clouds.CloudWatch)
		require.Zero(t, term.run(strings.Fields("simulate --platform ecs --source sidekiq --less-favourable=false --json "+flags)...), term.stderr.String())
		var config simulate.Config
		require.NoError(t, json.Unmarshal([]byte(term.stdout.String()), &config))
		assert.Equal(t, []bool{noEnded, true, true}, []bool{config.NoEnded, config.TellsSlots, config.Watcher}, flags)
	}
}

// BenchmarkReplay replays 10 queues with 100 jobs a second. The aim is a week in a minute and 300 MB on two cores,
// and no more time for each day than for a day alone.
func BenchmarkReplay(b *testing.B) {
	for _, days := range []time.Duration{1, 7} {
		b.Run(fmt.Sprintf("%d days", days), func(b *testing.B) {
			file := recordFleet(b, 10, days*24*time.Hour)
			for b.Loop() {
				root := newRootCommand(platform{})
				root.SetArgs([]string{"simulate", "--record", file, "--html", file + ".html"})
				root.SetOut(io.Discard)
				root.SetErr(io.Discard)
				require.NoError(b, root.ExecuteContext(b.Context()))
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.Sys)/1e6, "peak-MB")
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/float64(days), "s/day")
		})
	}
}
