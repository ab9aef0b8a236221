// Package instance runs a job library as one instance of a fleet. It is what the middleware modules share.
//
// It belongs to the root module. When a middleware needs something new of it, raise the root's version in its go.mod.
package instance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/scaling/ecsprotect"
)

// unwind is how long cancelled jobs get to return, and the library to hand them back.
const unwind = 2 * time.Second

// A Library claims jobs, and passes each to [Instance.Track]. Its methods are never called concurrently.
type Library interface {
	// Claim begins claiming jobs, and returns. It is called again only after Drain. Its context bounds only the call.
	Claim(ctx context.Context) error
	// Drain stops claiming, and returns when the running jobs have ended or ctx has.
	Drain(ctx context.Context)
	// Stop cancels the jobs that are left and hands them back. It is called once, last. It fails only
	// if a job may still be claimed, and not because the library is slow to tidy up.
	Stop(ctx context.Context) error
}

// Config is what a middleware takes from its library and from its user.
type Config struct {
	Source core.Source
	// Queues has the slots of each queue, or 0 for a queue that shares them all.
	Queues map[string]int
	Slots  int
	// Classify is asked after the user's own.
	Classify func(error) core.Outcome
	// Finish is how long jobs may go on after the signal. The default suits the platform.
	Finish time.Duration

	Sink       func(context.Context) (core.Sink, error)
	Protection *ecsprotect.Config
	Adjust     func(*core.Config)
}

// An Instance is a sampler, and the task's protection if that was asked for.
type Instance struct {
	Sampler *core.Sampler

	finish time.Duration
	claims *claims
	gate   *gate // nil without protection
}

// New reads the environment and opens the sink. Call [Instance.Close] when done.
func New(ctx context.Context, config Config) (*Instance, error) {
	platform := platformFromEnv()
	sampler, inFleet, err := newSampler(ctx, config, platform)
	if err != nil {
		return nil, err
	}
	i := &Instance{Sampler: sampler, finish: cmp.Or(config.Finish, platform.finish), claims: newClaims(sampler.Worker())}
	if inFleet && config.Protection != nil {
		if i.gate, err = newGate(sampler, *config.Protection, i.claims); err != nil {
			i.Close()
			return nil, err
		}
	}
	return i, nil
}

// ErrRefused is what [Instance.Track] returns for a job that it did not begin, since ECS would not protect it, or not in time.
// The caller must hand the job back. The library is about to be drained.
var ErrRefused = errors.New("scalesignal: ECS refused to protect this task")

// Track runs and counts a job that the library has claimed. A panic passes through.
func (i *Instance) Track(ctx context.Context, job core.Job, fn func(context.Context) error) error {
	if i.gate != nil {
		leave, ok := i.gate.enter(ctx)
		if !ok {
			return ErrRefused
		}
		defer leave()
	}
	return i.Sampler.Worker().Track(ctx, job, func(ctx context.Context) error { return markCancelled(ctx, fn(ctx)) })
}

// markCancelled is for a job that a shutdown has cut short. River hands one back only if its error wraps
// the context's, which that of a killed subprocess or a closed connection does not.
func markCancelled(ctx context.Context, err error) error {
	if err == nil || !errors.Is(ctx.Err(), context.Canceled) || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("%w: %w", context.Canceled, err)
}

// Run works jobs until SIGTERM, SIGINT or the end of ctx, and then drains and stops the library.
func (i *Instance) Run(ctx context.Context, library Library) error {
	lasting := context.WithoutCancel(ctx)
	serving, stop := signal.NotifyContext(ctx, syscall.SIGTERM, os.Interrupt)
	defer stop()
	working, abandon := context.WithCancel(lasting)
	defer abandon()
	context.AfterFunc(serving, func() {
		select {
		case <-time.After(i.finish):
			abandon()
		case <-working.Done():
		}
	})

	i.Sampler.Start()
	if i.gate != nil {
		i.gate.start(lasting)
	}
	err := i.serve(serving, working, library)

	unwinding, cancel := context.WithTimeout(lasting, unwind)
	defer cancel()
	if stopErr := library.Stop(unwinding); stopErr != nil {
		err = errors.Join(err, fmt.Errorf("scalesignal: not every job was handed back; make jobs return when their context ends: %w", stopErr))
	}
	return err
}

// serve claims in spells, since a protected task must drain from time to time.
func (i *Instance) serve(serving, working context.Context, library Library) error {
	for {
		spell, ok := i.claims.begin(serving)
		if !ok {
			return nil
		}
		if err := library.Claim(serving); err != nil && serving.Err() == nil {
			return err
		}
		<-spell.Done()
		i.claims.end()
		library.Drain(working)
	}
}

// Close gives up protection and makes the last push, together, since SIGKILL is near.
func (i *Instance) Close() {
	var closing sync.WaitGroup
	if i.gate != nil {
		closing.Go(i.gate.stop)
	}
	i.Sampler.Shutdown(context.Background())
	closing.Wait()
}
