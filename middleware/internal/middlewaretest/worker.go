package middlewaretest

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
	"github.com/scalesignal/scalesignal/scaling/ecsprotect"
	"github.com/scalesignal/scalesignal/scaling/ecsprotect/ecsprotecttest"
)

// Quiet logs nothing.
var Quiet = slog.New(slog.DiscardHandler)

// A Gate holds jobs until it is closed.
type Gate chan struct{}

// Wait returns when the gate is closed or ctx has ended.
func (g Gate) Wait(ctx context.Context) error {
	select {
	case <-g:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Hold is a job that waits at the gate.
func (g Gate) Hold(ctx context.Context, _ string) error { return g.Wait(ctx) }

// A Library is a real one on a real server, run by its middleware.
type Library interface {
	// Enqueue adds jobs of the kind "send" that get one attempt, so that a job handed back wrongly is lost.
	Enqueue(t *testing.T, queue string, actions ...string)
	Run(ctx context.Context, w *Worker) error
}

// A Worker is one instance of a fleet.
type Worker struct {
	Queues     map[string]int // with their slots, which asynq adds up
	Work       func(ctx context.Context, action string) error
	Finish     time.Duration
	Protection *ecsprotect.Config

	ahead   atomic.Int64 // of the real clock
	sink    coretest.Sink
	Started chan *core.Sampler
	Sampler *core.Sampler
	Signal  func()
	Stopped chan struct{}
}

func (w *Worker) now() time.Time { return time.Now().Add(time.Duration(w.ahead.Load())) }

// Skip moves the clock of the sampler and of ECS forward.
func (w *Worker) Skip(d time.Duration) { w.ahead.Add(int64(d)) }

// OpenSink is the middleware's Config.Sink.
func (w *Worker) OpenSink(context.Context) (core.Sink, error) { return &w.sink, nil }

// Adjust is the middleware's Config.Adjust.
func (w *Worker) Adjust(config *core.Config) {
	config.Fleet, config.Logger, config.Now = "mailers", Quiet, w.now
}

// Start runs the worker until its Signal or the end of the test.
func (w *Worker) Start(t *testing.T, library Library) *Worker {
	ctx, cancel := context.WithCancel(t.Context())
	w.Started, w.Signal, w.Stopped = make(chan *core.Sampler, 1), cancel, make(chan struct{})
	go func() {
		defer close(w.Stopped)
		defer close(w.Started)
		assert.NoError(t, library.Run(ctx, w))
	}()
	t.Cleanup(func() { Receive(t, w.Stopped) })
	w.Sampler = Receive(t, w.Started)
	require.NotNil(t, w.Sampler)
	return w
}

// AwaitLimit waits until the worker reports so many slots.
func (w *Worker) AwaitLimit(t *testing.T, want float64) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		limit, _ := w.Sampler.Sample(t.Context()).Value(core.MetricSlotsLimit)
		assert.Equal(c, want, limit)
	}, Patience, 20*time.Millisecond)
}

// A Task is what the fake agent knows of one instance.
type Task struct {
	*ecsprotecttest.Agent
	Blocked     atomic.Bool
	Delay       atomic.Int64 // a time.Duration, added to each change
	unprotected atomic.Int64 // starts and ends of jobs
}

// Protect puts a worker that has not started on a fake ECS, and fails the test if a job runs unprotected.
func Protect(t *testing.T, w *Worker) *Task {
	task, work := &Task{}, w.Work
	task.Agent = ecsprotecttest.NewAgent(ecsprotecttest.Config{
		Now: w.now, Blocked: func(string) bool { return task.Blocked.Load() },
		Latency: func(string, bool) time.Duration { return 50*time.Millisecond + time.Duration(task.Delay.Load()) },
	})
	t.Cleanup(func() {
		task.Close()
		assert.Zero(t, task.unprotected.Load(), "a job ran unprotected")
	})
	check := func() {
		if !task.Protected("task") {
			task.unprotected.Add(1)
		}
	}
	w.Protection = &ecsprotect.Config{AgentURI: task.URI("task"), MaxShift: 10 * time.Minute}
	w.Work = func(ctx context.Context, action string) error {
		check()
		defer check()
		return work(ctx, action)
	}
	return task
}

func (e *Task) awaitUnprotected(t *testing.T) {
	t.Helper()
	require.Eventually(t, func() bool { return !e.Protected("task") }, Patience, 20*time.Millisecond)
}

// Cancelled makes Run return as soon as it has called OnStart.
func Cancelled(t *testing.T) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	return ctx
}

// Succeed is a job that does nothing.
func Succeed(context.Context, string) error { return nil }
