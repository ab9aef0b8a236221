package core

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/scalesignal/scalesignal/core/internal/slots"
	"github.com/scalesignal/scalesignal/internal/guard"
)

// A Worker is one pool of slots, and counts the jobs that pass through it. Get it from
// [Sampler.Worker]. It is safe for concurrent use, and works before Start and after Shutdown.
type Worker struct {
	pool     *slots.Pool
	tickets  slots.Tickets
	watcher  bool
	elapsed  func() time.Duration
	classify func(error) Outcome
	tallies  *tallies
	health   *health

	hooksMu sync.Mutex // serialises writers; jobs read hooks without it
	hooks   atomic.Pointer[[]*func(JobResult)]
}

// WorkerStats is a worker's load at one instant.
type WorkerStats struct {
	// Limit is the number of slots, or Unlimited. Busy can exceed it after a shrink, or through Begin.
	Limit   int
	Busy    int
	Waiting int
	Leases  int
}

// Do waits for a slot, runs fn in it and returns fn's error. A panic passes through.
// Jobs get slots in the order they asked. If ctx ends first, fn never runs, the job is not counted
// as ended, and Do returns the context's error.
//
// The outcome is completed for nil, cancelled for [context.Canceled], expired for
// [context.DeadlineExceeded], error for a panic and failed for the rest; see [Config.Classify].
func (w *Worker) Do(ctx context.Context, job Job, fn func(context.Context) error) error {
	if err := w.mayStart(ctx); err != nil {
		return err
	}
	asked := w.elapsed()
	started := asked
	if !w.pool.TryAcquire(slots.Work) {
		if err := w.pool.Acquire(ctx, slots.Work); err != nil {
			return err
		}
		started = w.elapsed()
	}
	w.recordStart(&job, started-asked)
	return w.run(ctx, &job, started, fn)
}

// Track is [Worker.Do] for a pool that a job library owns: it counts fn as busy but never waits,
// and always runs it. It suits middleware.
func (w *Worker) Track(ctx context.Context, job Job, fn func(context.Context) error) error {
	w.pool.Occupy()
	w.recordStart(&job, 0)
	return w.run(ctx, &job, w.elapsed(), fn)
}

// Begin is [Worker.Track] for work that is not one function call. The job is busy until [Run.End].
func (w *Worker) Begin(job Job) Run {
	w.pool.Occupy()
	w.recordStart(&job, 0)
	return Run{worker: w, ticket: w.tickets.Issue(), job: job, started: w.elapsed()}
}

// Reserve waits for a slot and keeps it, so that a poll loop claims only what it can run at once.
// Neither the wait nor the reserved slot adds to Demand. Call [Slot.Do] or [Slot.Release].
func (w *Worker) Reserve(ctx context.Context) (Slot, error) {
	if err := w.mayStart(ctx); err != nil {
		return Slot{}, err
	}
	if !w.pool.TryAcquire(slots.Reservation) {
		if err := w.pool.Acquire(ctx, slots.Reservation); err != nil {
			return Slot{}, err
		}
	}
	return Slot{worker: w, ticket: w.tickets.Issue()}, nil
}

// HoldLease marks work as owned here until release is called, which may be repeated. Hold one across
// work of several steps: it adds no Demand, but the fleet is not Idle between the steps.
func (w *Worker) HoldLease() (release func()) {
	w.pool.AddLeases(1)
	return sync.OnceFunc(func() { w.pool.AddLeases(-1) })
}

// SetSlots changes the limit to a positive number or Unlimited. Shrinking never interrupts a job.
func (w *Worker) SetSlots(limit int) error {
	if w.watcher {
		return ErrWatcher
	}
	if allowed := checkSlots(limit); allowed != "" {
		return fmt.Errorf("scalesignal: SetSlots(%d): %s", limit, allowed)
	}
	w.pool.SetLimit(limit)
	return nil
}

// SetDraining says whether the caller has stopped claiming jobs. A draining worker reports only its
// busy slots as its limit, so the fleet does not count on the rest. Jobs given to it still run.
func (w *Worker) SetDraining(draining bool) { w.pool.SetDraining(draining) }

// Stats reads the worker's load.
func (w *Worker) Stats() WorkerStats {
	state := w.pool.State()
	return WorkerStats{Limit: state.Limit, Busy: state.Busy, Waiting: state.Waiting, Leases: state.Leases}
}

// OnEnd calls hook after each job has ended and freed its slot, until remove is called.
// It runs on the job's goroutine, so it must be quick and safe for concurrent use.
func (w *Worker) OnEnd(hook func(JobResult)) (remove func()) {
	w.editHooks(func(hooks []*func(JobResult)) []*func(JobResult) { return append(hooks, &hook) })
	return func() {
		w.editHooks(func(hooks []*func(JobResult)) []*func(JobResult) {
			return slices.DeleteFunc(hooks, func(h *func(JobResult)) bool { return h == &hook })
		})
	}
}

func (w *Worker) editHooks(edit func([]*func(JobResult)) []*func(JobResult)) {
	w.hooksMu.Lock()
	defer w.hooksMu.Unlock()
	w.hooks.Store(new(edit(slices.Clone(*w.hooks.Load()))))
}

func (w *Worker) mayStart(ctx context.Context) error {
	if w.watcher {
		return ErrWatcher
	}
	return ctx.Err()
}

func (w *Worker) recordStart(job *Job, waited time.Duration) {
	switch {
	case !job.HasReadyAge:
	case job.ReadyAge < 0:
		w.health.warnOnce("negative_ready_age", "ignoring a negative Job.ReadyAge: take it from the store's clock")
	default:
		w.tallies.starts.observe(job.ReadyAge.Seconds()+max(waited, 0).Seconds(), job.Kind, job.Queue)
	}
}

// run runs fn in a slot that is already held for work.
func (w *Worker) run(ctx context.Context, job *Job, started time.Duration, fn func(context.Context) error) error {
	outcome := OutcomeError // stands if fn panics
	defer func() { w.end(job, started, outcome) }()
	err := fn(ctx)
	outcome = w.outcomeOf(err)
	return err
}

func (w *Worker) outcomeOf(err error) (outcome Outcome) {
	if err == nil {
		return OutcomeCompleted
	}
	if w.classify != nil {
		w.health.contain("classify_panicked", guard.Call(func() error {
			outcome = w.classify(err)
			return nil
		}))
	}
	if outcome != "" {
		return outcome
	}
	outcome = OutcomeFailed
	// Unwrapping runs the error's own methods, which panic if it is a nil pointer.
	_ = guard.Call(func() error {
		if errors.Is(err, context.Canceled) {
			outcome = OutcomeCancelled
		} else if errors.Is(err, context.DeadlineExceeded) {
			outcome = OutcomeExpired
		}
		return nil
	})
	return outcome
}

func (w *Worker) end(job *Job, started time.Duration, outcome Outcome) {
	duration := max(w.elapsed()-started, 0)
	if !outcome.valid() {
		w.health.warnOnce("unknown_outcome", "counting an unknown outcome as error: use one of core's Outcome constants")
		outcome = OutcomeError
	}
	// Counted before the slot is freed, so that no snapshot misses the job in both places.
	w.tallies.jobs.observe(duration.Seconds(), job.Kind, job.Queue, string(outcome))
	w.pool.Release(slots.Work)

	for _, hook := range *w.hooks.Load() {
		w.health.contain("hook_panicked", guard.Call(func() error {
			(*hook)(JobResult{Job: *job, Outcome: outcome, Duration: duration})
			return nil
		}))
	}
}
