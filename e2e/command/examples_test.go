package command

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/scaling/ecsprotect/ecsprotecttest"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

// graceOf reads the seconds between SIGTERM and SIGKILL from an example's root module.
func graceOf(t *testing.T, example, argument string) time.Duration {
	found := regexp.MustCompile(argument + `\s*=\s*(\d+)`).FindStringSubmatch(readFile(t, "examples/"+example+"/main.tf"))
	require.NotNil(t, found, "%s is not set", argument)
	grace, err := time.ParseDuration(found[1] + "s")
	require.NoError(t, err)
	return grace
}

// buildWithFakeSink builds an example with one call replaced, since that call looks for credentials.
// So that no test waits for minutes, its jobs get only 3 s to finish, which takes cut off the time that it needs to stop.
func buildWithFakeSink(t *testing.T, example, sink, fake string) (program string, cut time.Duration) {
	source, call := readFile(t, "examples/"+example+"/main.go"), sink+".FromEnv(ctx)"
	require.Equal(t, 1, strings.Count(source, call))
	source = strings.Replace(source, call, "fakeSink(ctx, "+fake+")", 1) + "\nvar _ = " + sink + ".FromEnv\n"
	finish := regexp.MustCompile(`const finish = (\d+) `).FindStringSubmatch(source)
	require.NotNil(t, finish)
	cut, err := time.ParseDuration(finish[1] + "s")
	require.NoError(t, err)
	source, cut = strings.Replace(source, finish[0], "const finish = 3 ", 1), cut-3*time.Second

	root, dir := testenv.Root(t), t.TempDir()
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {
		filepath.Join(root, "examples", example, "main.go"):     filepath.Join(dir, "main.go"),
		filepath.Join(root, "examples", example, "fakesink.go"): filepath.Join(root, "e2e/command/testdata/fakesink.go"),
	}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(source), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "overlay.json"), overlay, 0o600))
	return build(t, "./examples/"+example, "-overlay", filepath.Join(dir, "overlay.json")), cut
}

func TestWorkersStopInsideTheGracePeriod(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		example, sink, fake string
		grace               time.Duration
	}{
		{"cloudrun", "gcm", "fakeGCM", 10 * time.Second},
		{"containerapps", "azure", "fakeAzure", graceOf(t, "containerapps", "termination_grace_period_seconds")},
	} {
		t.Run(c.example, func(t *testing.T) {
			program, cut := buildWithFakeSink(t, c.example, c.sink, c.fake)
			jobs, grace := startTable(t), c.grace-cut
			environment := []string{"DATABASE_URL=" + jobs.url, "SCALESIGNAL_SLOTS=2", "SCALESIGNAL_QUEUES=default"}

			t.Run("finishing a short job and handing back a long one", func(t *testing.T) {
				jobs.exec(`INSERT INTO jobs (queue) VALUES ('another fleet''s')`)
				jobs.enqueue("not a duration")
				worker := start(t, program, environment)
				jobs.await("queued done")
				jobs.enqueue("2s", "1h")
				jobs.await("queued done running running")
				jobs.enqueue("0s")
				worker.terminate(grace)
				assert.Equal(t, "queued done done queued queued", jobs.states())

				var stored []sinktest.Series
				require.NoError(t, json.Unmarshal(worker.stdout.Bytes(), &stored))
				requireNewest(t, 1, stored, core.MetricStoreReadable)
				requireNewest(t, 3, stored, core.MetricJobsEnded)
				requireNewest(t, 1, stored, core.MetricJobsHandedOver)
				requireNewest(t, 0, stored, core.MetricSlotsBusy)
				requireNewest(t, 0, stored, core.MetricSlotsLimit)
			})

			t.Run("while the store and the cloud both hang", func(t *testing.T) {
				jobs.exec(`TRUNCATE jobs`)
				jobs.enqueue("1h")
				worker := start(t, program, append(environment, "FAKE_FAULT="+string(sinktest.Delay)))
				jobs.await("running")
				lock, err := jobs.db.Begin()
				require.NoError(t, err)
				_, err = lock.Exec(`LOCK jobs`)
				require.NoError(t, err)
				worker.terminate(grace)
				require.NoError(t, lock.Rollback())
				assert.Contains(t, worker.output(), "the last push failed")
			})
		})
	}
}

func TestECSWorker(t *testing.T) {
	t.Parallel()
	var blocked atomic.Bool
	var refusals atomic.Int64
	agent := ecsprotecttest.NewAgent(ecsprotecttest.Config{Blocked: func(string) bool { return blocked.Load() && refusals.Add(1) > 0 }})
	t.Cleanup(agent.Close)
	program, jobs, grace := build(t, "./examples/ecs"), startTable(t), graceOf(t, "ecs", "stopTimeout")
	startTask := func(t *testing.T, name string) (*process, sinktest.Fake) {
		cloud, environment := startCloudWatch(t)
		return start(t, program, append(environment, "DATABASE_URL="+jobs.url, "SCALESIGNAL_SLOTS=2", "ECS_AGENT_URI="+agent.URI(name))), cloud
	}

	t.Run("claims nothing while ECS refuses protection", func(t *testing.T) {
		blocked.Store(true)
		defer blocked.Store(false)
		jobs.enqueue("0s")
		worker, _ := startTask(t, "refused")
		await(t, "the refusal", func() bool { return refusals.Load() > 0 })
		worker.terminate(grace)
		assert.Equal(t, "queued", jobs.states())
		assert.Contains(t, worker.output(), "protection_blocked")
	})

	t.Run("works on while the agent fails", func(t *testing.T) {
		agent.SetFault(sinktest.Deny)
		defer agent.SetFault(sinktest.NoFault)
		worker, _ := startTask(t, "denied")
		jobs.await("done")
		worker.terminate(grace)
		assert.Contains(t, worker.output(), "ecs:UpdateTaskProtection")
	})

	t.Run("is protected only while busy, and stops inside the grace period", func(t *testing.T) {
		before := agent.Requests()
		worker, cloud := startTask(t, "a")
		await(t, "the first push", func() bool { return len(cloud.Series()) > 0 })
		jobs.enqueue("1s")
		jobs.await("done running")
		assert.True(t, agent.Protected("a"))
		await(t, "protection to end", func() bool { return !agent.Protected("a") })
		assert.Equal(t, 3, agent.Requests()-before, "one as it starts, and two for the job")

		jobs.enqueue("5s", "1h")
		jobs.await("done done running running")
		assert.True(t, agent.Protected("a"))
		jobs.enqueue("0s")
		worker.terminate(grace)
		assert.Equal(t, "done done done queued queued", jobs.states())
		assert.False(t, agent.Protected("a"))
		assert.Equal(t, 3.0, cloud.Count("orders", core.MetricJobsEnded, time.Time{}, time.Now()))
		assert.Equal(t, 1.0, cloud.Count("orders", core.MetricJobsHandedOver, time.Time{}, time.Now()))
	})
}
