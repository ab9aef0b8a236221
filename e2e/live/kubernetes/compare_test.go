//go:build live && linux

package kubernetes

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/testenv"
)

var traceSeed = flag.Uint64("seed", 2, "draws the jobs' lengths")

// A run depends on where in their periods KEDA and the HPA happen to be, so each figure is a median.
const realRuns, simulatedRuns = 3, 15

// The scalers. KEDA's have their names in the simulator.
const untold, toldSlots, keda, tunedKEDA = "untold", "told-slots", "keda", "keda-tuned"

func isOurs(scaler string) bool { return scaler == untold || scaler == toldSlots }

// A trace is the jobs that a fleet is sent, in order.
type trace []arrival

type arrival struct {
	at      time.Duration
	lengths []time.Duration
}

// traces has jobs of 4 to 20 s. The flow keeps 30 slots busy, then 100, then 30.
func traces() map[string]trace {
	random := rand.New(rand.NewPCG(*traceSeed, 0))
	draw := func(at time.Duration, jobs int) arrival {
		a := arrival{at: at}
		for range jobs {
			a.lengths = append(a.lengths, time.Duration(4000+random.IntN(16_000))*time.Millisecond)
		}
		return a
	}
	var flow trace
	for at := time.Duration(0); at < 8*time.Minute; at += 2 * time.Second {
		if at >= 150*time.Second && at < 330*time.Second {
			flow = append(flow, draw(at, 17))
		} else {
			flow = append(flow, draw(at, 5))
		}
	}
	return map[string]trace{"batch": {draw(0, 1500)}, "flow": flow}
}

func (tr trace) meanJob() time.Duration {
	var total, jobs time.Duration
	for _, a := range tr {
		for _, length := range a.lengths {
			total, jobs = total+length, jobs+1
		}
	}
	return total / jobs
}

// An outcome is a run's, or the median of several. Its keys are the simulator's.
type outcome struct {
	P95        float64 `json:"p95_wait_seconds"`
	PodMinutes float64 `json:"instance_minutes"`
}

func median(outcomes []outcome) outcome {
	var waits, minutes []float64
	for _, o := range outcomes {
		waits, minutes = append(waits, o.P95), append(minutes, o.PodMinutes)
	}
	slices.Sort(waits)
	slices.Sort(minutes)
	return outcome{waits[len(waits)/2], minutes[len(minutes)/2]}
}

// comparesWithKEDA logs the table of docs/kubernetes.md.
func (c *cluster) comparesWithKEDA(t *testing.T) {
	type cell struct{ trace, scaler string }
	var mu sync.Mutex
	measured, runs, all := map[cell][]outcome{}, map[string]func(*testing.T){}, traces()
	for name, tr := range all {
		for _, scaler := range []string{untold, toldSlots, keda, tunedKEDA} {
			for run := range realRuns {
				// Only so many pods fit a small machine. Our runs first wait minutes for the watcher to say 0.
				apart := time.Duration(run) * map[string]time.Duration{untold: 150 * time.Second, toldSlots: 100 * time.Second, keda: 6 * time.Minute, tunedKEDA: 4 * time.Minute}[scaler]
				runs[fmt.Sprint(name, " ", scaler, " ", run+1)] = func(t *testing.T) {
					time.Sleep(apart)
					o := c.play(t, tr, scaler, run)
					mu.Lock()
					defer mu.Unlock()
					measured[cell{name, scaler}] = append(measured[cell{name, scaler}], o)
				}
			}
		}
	}
	testenv.SideBySide(t, runs)

	var table strings.Builder
	for _, row := range [][2]string{{untold, "scalesignal"}, {toldSlots, "scalesignal, told the slots"}, {keda, "KEDA"}, {tunedKEDA, "Tuned KEDA"}} {
		fmt.Fprintf(&table, "\n| %s |", row[1])
		for _, name := range []string{"batch", "flow"} {
			if outcomes := measured[cell{name, row[0]}]; len(outcomes) > 0 { // -run may have left some out
				got, model := median(outcomes), all[name].simulate(t, row[0])
				fmt.Fprintf(&table, " %.0f (%.0f) | %.0f (%.0f) |", got.P95, model.P95, got.PodMinutes, model.PodMinutes)
				assert.InEpsilon(t, got.P95, model.P95, 0.25, "the simulator's p95 wait, for %s on the %s", row[1], name)
				assert.InEpsilon(t, got.PodMinutes, model.PodMinutes, 0.25, "the simulator's pod-minutes, for %s on the %s", row[1], name)
			}
		}
	}
	t.Log(table.String())
}

// play takes a fleet from zero, through a trace, and back to zero.
func (c *cluster) play(t *testing.T, tr trace, scaler string, run int) outcome {
	f := c.newFleet(t, c.postgres, workerImage, 0)
	switch scaler {
	case untold:
		f.installChart()
		f.awaitSleep()
	case toldSlots:
		f.installChart(fmt.Sprint("slots_per_instance=", slots))
		f.awaitSleep()
	default:
		f.installKEDAsScaler(scaler, tr.meanJob())
	}
	// The runs begin at even steps of KEDA's default period between polls.
	time.Sleep(30 * time.Second * time.Duration(2*run+1) / (2 * realRuns))
	before, _ := f.podTime()

	began, progress := time.Now(), progress{fleet: f, sized: isOurs(scaler)}
	for _, a := range tr {
		for time.Until(began.Add(a.at)) > 0 {
			time.Sleep(min(time.Until(began.Add(a.at)), time.Second))
			progress.observe(time.Since(began))
		}
		f.send(a.lengths)
	}
	await(t, 2*target+quietLimit, "every job has ended, and the last pod has gone", func() bool {
		progress.observe(time.Since(began))
		_, gone := f.podTime()
		return f.jobs.Unfinished() == 0 && progress.replicas == 0 && gone
	})

	after, _ := f.podTime()
	o := outcome{f.jobs.P95("").Seconds(), (after - before).Minutes()}
	t.Logf("%s: p95 wait %.0f s, %.1f pod-minutes, %d interrupted, longest lag %.0f s, highest load average %.1f\nreplicas: %s",
		f.namespace, o.P95, o.PodMinutes, f.jobs.Interrupted(), progress.longestLag.Seconds(), progress.highestLoad, strings.Join(progress.steps, ", "))
	assert.Zero(t, f.jobs.Interrupted())
	assert.False(t, slices.ContainsFunc(c.kubelet.find(f.namespace, workerImage), func(p *pod) bool { return p.failed.Load() }), "a worker failed")
	if isOurs(scaler) {
		assert.LessOrEqual(t, o.P95, 1.15*target.Seconds())
		assert.LessOrEqual(t, progress.longestLag, followLimit)
	}
	return o
}

// installKEDAsScaler counts queued and running jobs, with the settings of the simulator's peer of that name.
func (f *fleet) installKEDAsScaler(scaler string, meanJob time.Duration) {
	jobsPerPod := 0.7 * slots
	if scaler == tunedKEDA {
		jobsPerPod = slots * (1 + 0.25*target.Seconds()/meanJob.Seconds())
	}
	f.createSecret()
	f.apply(f.t, f.namespace, "postgresql-scaler.yaml", map[string]any{"Max": maxInstances, "JobsPerPod": jobsPerPod, "Tuned": scaler == tunedKEDA})
	f.shell("", "kubectl wait --for=condition=ready --timeout=2m scaledobject --all")
}

// progress is what is seen of a fleet during a run.
type progress struct {
	fleet *fleet
	sized bool // by a watcher

	replicas, size        int
	sizeSince, longestLag time.Duration
	steps                 []string
	highestLoad           float64
}

func (p *progress) observe(at time.Duration) {
	if replicas := p.fleet.replicas(); replicas != p.replicas {
		p.replicas, p.steps = replicas, append(p.steps, fmt.Sprintf("%d at %.0f s", replicas, at.Seconds()))
	}
	var load float64
	text, err := os.ReadFile("/proc/loadavg")
	require.NoError(p.fleet.t, err)
	_, err = fmt.Sscan(string(text), &load)
	require.NoError(p.fleet.t, err)
	if p.highestLoad = max(p.highestLoad, load); !p.sized {
		return
	}
	size, known := p.fleet.size()
	if wanted := min(size.Instances, maxInstances); known && wanted != p.size {
		p.size, p.sizeSince = wanted, at
	} else if p.replicas == p.size {
		p.sizeSince = at
	}
	p.longestLag = max(p.longestLag, at-p.sizeSince)
}

// simulate gives the simulator the truth about the workers, and each scaler what it was told in the real run.
func (tr trace) simulate(t *testing.T, scaler string) outcome {
	var jobs strings.Builder
	jobs.WriteString("arrival_seconds,duration_seconds\n")
	for _, a := range tr {
		for _, length := range a.lengths {
			fmt.Fprintf(&jobs, "%g,%g\n", a.at.Seconds(), length.Seconds())
		}
	}
	flags := fmt.Sprintf("--platform=kubernetes --csv=- --json --less-favourable=false --source=river --fetch-pause-ms=100 --drains --min-instances=0 "+
		"--max-instances=%d --target-wait-seconds=%g --true-slots=%d --true-startup-seconds=%g", maxInstances, target.Seconds(), slots, startup.Seconds())
	switch scaler {
	case toldSlots:
		flags += fmt.Sprint(" --slots-per-instance=", slots)
	case keda, tunedKEDA:
		flags += " --peer=" + scaler
	}
	var outcomes []outcome
	for seed := range simulatedRuns {
		cmd := exec.Command(*commandPath, strings.Fields(fmt.Sprintf("simulate %s --seed=%d", flags, seed+1))...)
		cmd.Stdin = strings.NewReader(jobs.String())
		output, err := cmd.Output()
		require.NoError(t, err)
		var report struct {
			outcome
			Peers map[string]outcome
		}
		require.NoError(t, json.Unmarshal(output, &report))
		if !isOurs(scaler) {
			report.outcome = report.Peers[scaler]
		}
		outcomes = append(outcomes, report.outcome)
	}
	return median(outcomes)
}
