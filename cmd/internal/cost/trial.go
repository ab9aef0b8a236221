package cost

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/clouds"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

const (
	slots = 8
	// warmUp leaves out what a process sends only as it starts.
	warmUp = time.Minute
	// sizingWarmUp also leaves out the minutes in which a new process publishes no size.
	sizingWarmUp = 7 * time.Minute
	// instanceName has the length of a default one: a Container Apps replica's name and a random suffix.
	instanceName = "orders-prod--a1b2c3d-5f6d7c8b9-x2k4q-%010d"
)

type startCloud func(sinktest.Config) clouds.Cloud

// A trial runs samplers against one fake cloud for a length of virtual time, in whole minutes.
type trial struct {
	fleet   Fleet
	backlog bool
	start   startCloud
	length  time.Duration
}

// A tally is what arrived during a trial.
type tally struct {
	sinktest.Traffic
	sharedSeries, ownSeries int // those that the whole fleet writes, and those of one process
}

// month measures one worker and one watcher, and multiplies: every worker sends the same.
func (t trial) month(ctx context.Context) (Usage, error) {
	var usage Usage
	var sharedSeries int
	add := func(count int, role role) error {
		if count == 0 {
			return nil
		}
		one, err := t.run(ctx, role)
		times := int64(count) * int64(hoursPerMonth*time.Hour/t.length)
		usage.Requests += int64(one.Requests) * times
		usage.BytesSent += int64(one.Bytes) * times
		usage.BytesBilled += int64(one.BilledBytes) * times
		usage.Series += int64(one.ownSeries) * int64(count)
		sharedSeries = max(sharedSeries, one.sharedSeries) // a watcher's are among a worker's
		return err
	}
	err := add(t.fleet.Instances, worker)
	if t.fleet.Watcher {
		err = errors.Join(err, add(1, watcher))
	}
	usage.Series += int64(sharedSeries)
	return usage, err
}

type role bool

const (
	worker  role = false
	watcher role = true
)

func (t trial) run(ctx context.Context, roles ...role) (tally, error) {
	interval := time.Duration(t.fleet.IntervalSeconds) * time.Second
	// Real stamps have milliseconds, which take bytes.
	now := time.Date(2026, 1, 1, 0, 0, 1, 234_000_000, time.UTC)
	clock := func() time.Time { return now }
	cloud := t.start(sinktest.Config{Now: clock, InMemory: true, Interval: interval})
	defer cloud.Close()

	var sizing *core.Sizing
	countFrom := warmUp
	if t.fleet.TargetWaitSeconds > 0 {
		sizing, countFrom = &core.Sizing{TargetWait: time.Duration(t.fleet.TargetWaitSeconds * float64(time.Second))}, sizingWarmUp
	}

	var samplers []*core.Sampler
	for i, role := range roles {
		sink, err := cloud.NewSink()
		if err != nil {
			return tally{}, err
		}
		sampler, err := core.New(core.Config{
			Fleet: t.fleet.Name, Instance: fmt.Sprintf(instanceName, i), Slots: slots, Watcher: role == watcher,
			Source: core.SourceFunc(t.depth), Queues: t.fleet.Queues, Sizing: sizing, Sinks: []core.Sink{sink},
			Interval: interval, Detail: t.fleet.Detail, Now: clock, Logger: slog.New(slog.DiscardHandler),
		})
		if err != nil {
			return tally{}, err
		}
		defer sampler.Shutdown(ctx)
		samplers = append(samplers, sampler)
	}

	var before sinktest.Traffic
	for elapsed := time.Duration(0); elapsed < countFrom+t.length; elapsed += interval {
		if elapsed == countFrom {
			before = cloud.Traffic()
		}
		var jobs []func()
		for i, sampler := range samplers {
			if roles[i] == worker {
				jobs = append(jobs, t.beginJobs(sampler.Worker())...)
			}
		}
		now = now.Add(interval)
		for _, end := range jobs {
			end()
		}
		for _, sampler := range samplers {
			if err := sampler.Flush(ctx); err != nil {
				return tally{}, err
			}
		}
	}
	return count(cloud, before), nil
}

func count(cloud clouds.Cloud, before sinktest.Traffic) tally {
	result := tally{Traffic: cloud.Traffic()}
	result.Requests -= before.Requests
	result.Bytes -= before.Bytes
	result.BilledBytes -= before.BilledBytes
	for _, series := range cloud.Series() {
		if series.Instance == "" {
			result.sharedSeries++
		} else {
			result.ownSeries++
		}
	}
	return result
}

// beginJobs gives every kind and queue a poll that finds a job and one that does not, and a job that
// will complete and one that will fail, so that each of their series is live in every interval.
func (t trial) beginJobs(w *core.Worker) (ends []func()) {
	for _, queue := range t.fleet.Queues {
		for i := range t.fleet.JobKinds {
			kind := fmt.Sprintf("job_kind_%02d", i)
			for _, outcome := range []core.PollOutcome{core.PollTask, core.PollEmpty} {
				w.RecordPoll(core.Poll{Kind: kind, Queue: queue, Outcome: outcome, Duration: 4 * time.Millisecond})
			}
			for _, outcome := range []core.Outcome{core.OutcomeCompleted, core.OutcomeFailed} {
				run := w.Begin(core.Job{Kind: kind, Queue: queue, ReadyAge: time.Second, HasReadyAge: true})
				ends = append(ends, func() { run.End(outcome) })
			}
		}
	}
	return ends
}

func (t trial) depth(context.Context) (depths []core.QueueDepth, _ error) {
	for _, queue := range t.fleet.Queues {
		depth := core.QueueDepth{Queue: queue, Queued: 2, Running: 50, OldestQueued: 750 * time.Millisecond}
		if t.backlog {
			depth.Queued, depth.OldestQueued = 1200, 90*time.Second
		}
		depths = append(depths, depth)
	}
	return depths, nil
}
