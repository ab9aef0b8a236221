//go:build live

package fleet

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/tf"
	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/sink/cloudwatch/cloudwatchtest"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

const (
	queue        = "orders"
	secretARN    = "arn:aws:ssm:eu-west-1:123456789012:parameter/redis"
	slots        = 8
	maxInstances = 20
	targetWait   = 140 * time.Second
	startup      = time.Minute // the module's default
	ingestion    = 10 * time.Second

	burstJobs = 240
	meanJob   = 15 * time.Second
	// lateness is what the sizer does not allow for: the end of an alarm's period, and its wait for its turn.
	lateness = 2 * evaluation
	// quietLimit is over the eight minutes of quiet after which a watcher says 0, and the three in which ECS's alarm then acts.
	quietLimit = 12 * time.Minute
)

func TestFromZeroThroughABurstAndBack(t *testing.T) {
	store := startBullMQ(t)
	store.enqueue() // as an application does, which makes its queue before the first job
	f := &follower{t: t, tasksRan: map[time.Time]bool{}, cloud: cloudwatchtest.NewServer(sinktest.Config{IngestionDelay: ingestion})}
	t.Cleanup(f.cloud.Close)
	f.plan = planModule(t, tf.Vars{
		"fleet": "orders-prod", "cluster_arn": "arn:aws:ecs:eu-west-1:123456789012:cluster/main", "service_name": "worker",
		"queues": []string{queue}, "slots_per_instance": slots, "min_instances": 0, "max_instances": maxInstances,
		"target_wait_seconds": targetWait.Seconds(), "job_seconds": meanJob.Seconds(),
		"watcher": tf.Vars{
			"image": "registry.example/scalesignal:1", "source": "bullmq", "secret_arn": secretARN,
			"subnet_ids": []string{"subnet-1"}, "security_group_ids": []string{"sg-1"},
		},
	})
	f.workers = newService(t, store.worker)
	startWatcher(t, f.plan.watcher, store.url, f.cloud.URL())
	f.began = time.Now()
	f.note("the watcher starts, and there is no worker")

	f.followUntil("CloudWatch has a size", quietLimit, func() bool { return f.sized })
	require.Zero(t, f.peak, "an empty queue woke the fleet")

	random, lengths := rand.New(rand.NewPCG(1, 2)), make([]time.Duration, burstJobs)
	for i := range lengths {
		lengths[i] = time.Duration((0.5 + random.Float64()) * float64(meanJob))
	}
	store.enqueue(lengths...)
	f.note("%d jobs arrive", burstJobs)
	f.followUntil("the fleet wakes", time.Minute, func() bool { return f.peak > 0 })
	f.followUntil("every job is done", 2*targetWait, func() bool { return len(store.completed()) == burstJobs })
	f.followUntil("the fleet is at zero", quietLimit, func() bool { return len(f.workers.tasks) == 0 })
	f.workers.alive.Wait()

	waits := store.waits()
	p95 := waits[len(waits)*95/100]
	f.note("peak %d tasks; waits from %s to %s, p95 %s, for a target of %s", f.peak, waits[0], waits[len(waits)-1], p95, targetWait)
	assert.LessOrEqual(t, p95, targetWait+lateness)
	assert.Less(t, f.peak, maxInstances, "the maximum decided, and not the size")
}

// startWatcher adds to the plan only what AWS would: the secret's value, credentials and CloudWatch's address.
func startWatcher(t *testing.T, planned container, storeURL, cloudURL string) {
	program := testenv.Build(t, ".", "./cmd/scalesignal")
	environment := append(planned.environment(t, map[string]string{secretARN: storeURL}),
		"AWS_ACCESS_KEY_ID=fake", "AWS_SECRET_ACCESS_KEY=fake", "AWS_ENDPOINT_URL="+cloudURL,
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE="+os.DevNull, "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull)
	newService(t, func(ctx context.Context) *exec.Cmd {
		watcher := exec.CommandContext(ctx, program, planned.Command...)
		watcher.Env = environment
		return watcher
	}).resize(1)
}

// A follower stands for CloudWatch's alarms and Application Auto Scaling.
type follower struct {
	t       *testing.T
	plan    plan
	cloud   *cloudwatchtest.Server
	workers *service

	began time.Time
	peak  int
	sized bool
	// tasksRan has the minutes in which the service had a task.
	tasksRan map[time.Time]bool
}

// statistic adds ECS's own sample of a task to what the fake was sent. It comes a minute after its period.
func (f *follower) statistic(query cloudwatchtest.Query) (value float64, present bool) {
	if query.Namespace == "AWS/ECS" {
		return 1, f.tasksRan[query.Start.UTC()] && time.Since(query.Start) >= query.Period+time.Minute
	}
	value, present = f.cloud.Statistic(query)
	f.sized = f.sized || present
	return value, present
}

func (f *follower) note(format string, args ...any) {
	f.t.Logf("%7s  %s", time.Since(f.began).Round(time.Second), fmt.Sprintf(format, args...))
}

func (f *follower) followUntil(what string, limit time.Duration, happened func() bool) {
	for deadline := time.Now().Add(limit); !happened(); {
		now := f.began.Add(time.Since(f.began).Truncate(evaluation) + evaluation)
		require.True(f.t, now.Before(deadline), "waited %s until %s", limit, what)
		time.Sleep(time.Until(now))
		if len(f.workers.tasks) > 0 {
			f.tasksRan[now.Truncate(time.Minute).UTC()] = true
		}
		for _, a := range f.plan.alarms {
			if tasks, acts := a.evaluate(f.t, f.statistic, now); acts {
				f.resize(a.Name, min(max(tasks, f.plan.bounds.Min), f.plan.bounds.Max))
			}
		}
	}
	f.note("%s", what)
}

func (f *follower) resize(alarm string, tasks int) {
	if tasks != len(f.workers.tasks) {
		f.note("%s: from %d tasks to %d", alarm, len(f.workers.tasks), tasks)
	}
	f.workers.resize(tasks)
	f.peak = max(f.peak, tasks)
}
