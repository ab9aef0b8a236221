package simulate

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func mustRun(t testing.TB, config Config, w workload.Workload) Result {
	result, err := Run(t.Context(), config, w, nil)
	require.NoError(t, err)
	return result
}

func fixed(platform Platform, instances, slots int) Config {
	config := DefaultConfig(platform)
	config.MinInstances, config.MaxInstances, config.SlotsPerInstance = instances, instances, slots
	config.KeepTimeline = true
	return config
}

func TestMeasuresOfAFleetThatCannotGrow(t *testing.T) {
	// Two slots take 20 one-minute jobs in ten rounds, which wait 0 to 9 minutes.
	jobs := make([]workload.Job, 20)
	for i := range jobs {
		jobs[i].Duration = time.Minute
	}
	result := mustRun(t, fixed(ECS, 1, 2), workload.Recorded("", jobs))
	assert.Equal(t, Moment{Demand: 20, Capacity: 2, Busy: 2, Wait: time.Second, Desired: 1, Serving: 1}, result.Timeline[0])
	result.Timeline, result.MinutesByReason = nil, nil
	assert.Equal(t, Result{
		MeanWaitSeconds: 270, P95WaitSeconds: 540, Jobs: 20, Minutes: 31, InstanceMinutes: 31, IdealInstanceMinutes: 31,
		StartInstances: 1, PeakInstances: 1, LowestInstances: 1, FinalInstances: 1, NeededInstances: 15, Spent: Spent{Busy: 9.983, Idle: 21.017},
	}, result)
}

func TestAPausingWorkerIsAsSlowAsRiverAndAsLateToRecordItsJobs(t *testing.T) {
	jobs := slices.Repeat([]workload.Job{{Duration: 26 * time.Millisecond}}, 8000)
	config := fixed(ECS, 1, 8)
	config.FetchPauseMillis = 100
	assert.InDelta(t, 95, mustRun(t, config, workload.Recorded("", jobs)).P95WaitSeconds, 0.2, "8 jobs each 100 ms")

	s := &simulation{config: config, random: rand.New(rand.NewPCG(1, 2))}
	in, q := &instance{}, &queue{running: 2000}
	var batches []int
	for range q.running { // one ends each millisecond
		before := q.ended
		s.complete(in, &job{queue: q})
		if s.clock.runUntil(s.clock.now() + time.Millisecond); q.ended > before {
			batches = append(batches, q.ended-before)
		}
	}
	assert.Equal(t, slices.Repeat([]int{250}, 7), batches[1:])
}

func TestJobsLeftQueuedAreCountedWithTheirWait(t *testing.T) {
	w := workload.Workload{Length: 10 * time.Minute, Jobs: []workload.Job{{Duration: time.Hour}, {Duration: time.Hour}}}
	result := mustRun(t, fixed(CloudRun, 1, 1), w)
	assert.Equal(t, []float64{1, 300}, []float64{float64(result.JobsNotStarted), result.MeanWaitSeconds})
}

func TestACrashInterruptsJobsWhichRunAgain(t *testing.T) {
	w := workload.Workload{From: time.Minute, Length: 20 * time.Minute, Trouble: workload.Crash}
	for range 4 {
		w.Jobs = append(w.Jobs, workload.Job{Duration: 10 * time.Minute})
	}
	result := mustRun(t, fixed(ContainerApps, 2, 2), w)
	assert.Equal(t, 2, result.JobsInterrupted)
	assert.Equal(t, Moment{Demand: 2, Capacity: 2, Busy: 2, Desired: 2, Starting: 1, Serving: 1}, result.Timeline[30], "before the rescue and the replacement")
	assert.Equal(t, Moment{Demand: 2, Capacity: 4, Busy: 2, Desired: 2, Serving: 2}, result.Timeline[10*60], "the rescued jobs began again")
}

func TestTheSameSeedGivesTheSameResult(t *testing.T) {
	for _, platform := range Platforms() {
		run := func(seed uint64) Result {
			config := DefaultConfig(platform)
			config.Seed, config.MaxInstances, config.Protect = seed, 8, platform == ECS
			w, err := workload.Scenario("jump", seed)
			require.NoError(t, err)
			w.Length = 10 * time.Minute
			return mustRun(t, config, w)
		}
		first := run(1)
		assert.Equal(t, first, run(1), platform)
		assert.NotEqual(t, first, run(2), platform)
	}
}

func TestEachAssumptionHasItsEffect(t *testing.T) {
	w, err := workload.Scenario("burst", 1)
	require.NoError(t, err)
	w.Length = w.From + 6*time.Minute
	wait := func(platform Platform, edit func(*Config)) float64 {
		config := DefaultConfig(platform)
		config.SlotsPerInstance, config.TargetUtilization = 40, 1
		edit(&config)
		return mustRun(t, config, w).MeanWaitSeconds
	}
	asIs := func(*Config) {}
	assert.Greater(t, wait(ECS, func(c *Config) { c.StartupSeconds = 120 }), wait(ECS, asIs))
	assert.Greater(t, wait(CloudRun, func(c *Config) { c.IngestionSeconds = 40 }), wait(CloudRun, asIs))
	assert.Less(t, wait(ContainerApps, func(c *Config) { c.QueryCacheSeconds = 0 }), wait(ContainerApps, asIs))
	assert.Less(t, wait(ECS, func(c *Config) { c.IngestionSeconds, c.OpenBuckets = 0, true }), wait(ECS, func(c *Config) { c.IngestionSeconds = 0 }))
}

func TestScalersFollowTheirDocumentedSteps(t *testing.T) {
	steps := func(platform Platform, from int, values ...float64) (sizes []int) {
		config := DefaultConfig(platform)
		config.MinInstances, config.MaxInstances = 0, 1000
		s := &simulation{config: config, desired: from, scorer: &scorer{}, workload: workload.Workload{From: time.Hour}, random: rand.New(rand.NewPCG(1, 1))}
		s.scorer.simulation = s
		cloudRun, err := policy.ForCloudRun(config.moduleInputs())
		require.NoError(t, err)
		containerApps, err := policy.ForContainerApps(config.moduleInputs())
		require.NoError(t, err)
		c, k := s.newStabiliser(cloudRun.Behavior), s.newContainerApps(containerApps)
		for _, value := range values {
			s.clock.elapsed.Add(int64(time.Minute))
			if platform == CloudRun {
				c.apply(c.crema(roundUp(value / 5.6)))
			} else {
				s.desired = k.size(value)
			}
			sizes = append(sizes, c.desired)
		}
		return sizes
	}
	assert.Equal(t, []int{1, 4, 8, 16, 18}, steps(ContainerApps, 0, 100, 100, 100, 100, 100))
	assert.Equal(t, []int{10, 12}, steps(ContainerApps, 10, 61, 62), "a tenth is tolerated")
	assert.Equal(t, []int{10, 10, 10, 10, 10, 1, 0}, steps(ContainerApps, 10, 56, 0, 0, 0, 0, 0, 0))
	assert.Equal(t, []int{50, 50, 50, 100}, steps(CloudRun, 2, 5600, 5600, 5600, 5600))
	assert.Equal(t, []int{10, 10, 10, 10, 10, 0}, steps(CloudRun, 10, 56, 0, 0, 0, 0, 0))
}

func TestCancellationEndsARun(t *testing.T) {
	w, err := workload.Scenario("wave", 1)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	_, err = Run(ctx, DefaultConfig(CloudRun), w, func(float64) { cancel() })
	assert.ErrorIs(t, err, context.Canceled)
}

// BenchmarkTwoHours runs 50 workers with some jobs and with ten times as many, and reports the ratio.
func BenchmarkTwoHours(b *testing.B) {
	for _, platform := range Platforms() {
		b.Run(string(platform), func(b *testing.B) {
			var took [2]time.Duration
			for b.Loop() {
				for i, duration := range []time.Duration{20 * time.Second, 2 * time.Second} {
					w := workload.Workload{Length: 2 * time.Hour}
					for at := time.Duration(0); at < w.Length; at += duration / 280 {
						w.Jobs = append(w.Jobs, workload.Job{Arrival: at, Duration: duration})
					}
					start := time.Now()
					mustRun(b, fixed(platform, 50, 8), w)
					took[i] += time.Since(start)
				}
			}
			b.ReportMetric(took[0].Seconds()/float64(b.N), "s/100k-jobs")
			b.ReportMetric(took[1].Seconds()/float64(b.N), "s/1M-jobs")
			b.ReportMetric(float64(took[1])/float64(took[0]), "ratio")
		})
	}
}
