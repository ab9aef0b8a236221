// Package drain decides, for one ECS task, when its worker may take jobs and when ECS may stop it.
// It starts no process and never sleeps, so the command and the simulator share it.
package drain

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/scalesignal/scalesignal/internal/ecsagent"
	"github.com/scalesignal/scalesignal/internal/surplus"
)

const (
	// DefaultLimit is the longest drain by default. It lets a deployment end before CloudFormation times out, at three hours.
	DefaultLimit = 2 * time.Hour
	// MaxLimit is the longest drain that fits in the longest protection that ECS grants.
	MaxLimit = ecsagent.MaxExpiry - 2*renewEvery

	// renewEvery is how often protection is renewed. It is long because a refused renewal may cancel the existing protection.
	renewEvery = time.Hour
	// lastChance is how long before its expiry a protection is renewed, even if ECS is likely to refuse.
	lastChance = 5 * time.Minute
	// startRetries is how long a failing agent may delay the worker.
	startRetries = 2 * time.Second
	// blindLimit is how long a task stays protected while it cannot read the service, and so cannot tell if it is surplus.
	blindLimit = 15 * time.Minute
	// lastGrace is how long an overdue worker has to exit: the time for ECS to stop the task, plus its longest stop timeout.
	lastGrace = surplus.TimeToStop + 2*time.Minute
	// longestStay is how long a drained task waits for ECS to stop it, if exiting by itself might fail a deployment.
	longestStay = 10 * time.Minute
)

// A Phase is what the task must do. A task goes through them in order, and may skip some.
type Phase int

const (
	// Starting means that the worker must not start yet.
	Starting Phase = iota
	// Working runs it.
	Working
	// Draining tells it to take no more jobs, and to exit when it has none.
	Draining
	// Overdue tells it to stop, as the drain has passed its limit.
	Overdue
	// Drained waits for ECS to stop the task.
	Drained
	// Over ends the task.
	Over
)

// Config configures a [Keeper]. Limit and Interval have defaults.
type Config struct {
	// Name is any text that differs from task to task.
	Name    string
	Agent   ecsagent.Agent
	Service surplus.Reader
	// Limit is the longest drain, and Interval the least time between looks at the service.
	Limit, Interval time.Duration
	Now             func() time.Time
	Logger          *slog.Logger
}

// A Keeper keeps a task protected for as long as its worker may have a job. It is not safe for concurrent use.
type Keeper struct {
	config     Config
	protection protection
	lookout    surplus.Lookout

	phase Phase
	since time.Time     // of the phase
	pace  time.Duration // the wait that the last look asked for, which keeps a large fleet within ECS's rates
}

// New does no I/O.
func New(config Config) *Keeper {
	config.Limit, config.Interval = cmp.Or(config.Limit, DefaultLimit), cmp.Or(config.Interval, surplus.DefaultInterval)
	return &Keeper{
		config: config, since: config.Now(),
		// Just before a renewal, the protection still covers a whole drain, plus an hour in which ECS would refuse to renew it.
		protection: protection{agent: config.Agent, expiry: config.Limit + 2*renewEvery, now: config.Now, logger: config.Logger},
		lookout:    surplus.Lookout{Elector: surplus.Elector{Name: config.Name, Reader: config.Service, Interval: config.Interval}, Now: config.Now, Logger: config.Logger},
	}
}

// Step does what is due, and returns the phase and how long to wait before the next step.
func (k *Keeper) Step(ctx context.Context) (phase Phase, wait time.Duration) {
	switch k.phase {
	case Starting:
		wait = k.start(ctx)
	case Working:
		wait = k.work(ctx)
	case Draining:
		wait = k.drain()
	case Overdue:
		k.config.Logger.Warn("scalesignal: the worker has not stopped, so the task ends", "event", "drain_abandoned")
		k.enter(Over)
	case Drained:
		wait = k.stay(ctx)
	case Over:
	}
	return k.phase, wait
}

// WorkerExited lets ECS stop the task, and returns as Step does. It must be called once.
func (k *Keeper) WorkerExited() (phase Phase, wait time.Duration) {
	k.protection.release()
	if k.phase != Draining && k.phase != Overdue {
		k.enter(Over)
		return Over, 0
	}
	k.config.Logger.Info("scalesignal: the worker has finished, and ECS may stop the task", "event", "drained")
	k.enter(Drained)
	return Drained, surplus.TimeToStop
}

func (k *Keeper) enter(phase Phase) { k.phase, k.since = phase, k.config.Now() }

func (k *Keeper) spent() time.Duration { return k.config.Now().Sub(k.since) }

func (k *Keeper) look(ctx context.Context) (verdict surplus.Verdict, seen bool) {
	verdict, seen = k.lookout.Look(ctx)
	k.pace = verdict.Next
	return verdict, seen
}

// start asks for protection, and briefly delays the worker if ECS is about to stop the task. A new deployment's task starts
// even if refused, to avoid a deadlock: ECS may refuse because of the old tasks, which drain only once the new ones run.
func (k *Keeper) start(ctx context.Context) time.Duration {
	err := k.protection.take()
	unwanted := errors.Is(err, ecsagent.ErrStopping)
	if errors.Is(err, ecsagent.ErrBlocked) {
		verdict, seen := k.look(ctx)
		unwanted = seen && !verdict.Successor
	}
	switch {
	case unwanted && k.spent() < 2*surplus.TimeToStop:
		return k.config.Interval
	case err != nil && !errors.Is(err, ecsagent.ErrBlocked) && k.spent() < startRetries:
		return time.Second
	}
	k.enter(Working)
	return k.pace
}

func (k *Keeper) work(ctx context.Context) time.Duration {
	verdict, seen := k.look(ctx)
	switch {
	case verdict.Surplus:
		k.config.Logger.Info("scalesignal: the service has no more need of this task, so its worker takes no more jobs", "event", "draining", "limit", k.config.Limit)
		k.enter(Draining)
		return k.drain()
	case k.lookout.BlindFor() >= blindLimit:
		if k.protection.left() > 0 {
			k.config.Logger.Warn("scalesignal: the service cannot be read, so the task gives up its protection and holds up no deployment; "+
				"scale-in may interrupt its jobs", "event", "protection_given_up")
		}
		k.protection.release()
	case seen && !verdict.Crowded:
		k.protection.keep(k.protection.expiry - renewEvery)
	default:
		k.protection.keep(verdict.Next + lastChance)
	}
	return verdict.Next
}

// drain keeps the task protected until the limit. It does not poll the service, since a drain cannot be undone.
func (k *Keeper) drain() time.Duration {
	left, next := k.config.Limit-k.spent(), max(k.pace, k.config.Interval)
	if left > 0 {
		k.protection.keep(min(left, next+lastChance))
		return min(left, next)
	}
	k.config.Logger.Warn("scalesignal: the drain has passed its limit, so the worker is told to stop; raise the limit above the longest job",
		"event", "drain_overdue", "limit", k.config.Limit)
	k.protection.release()
	k.enter(Overdue)
	return lastGrace
}

// stay ends a drained task that ECS has not stopped, but waits if that might fail a deployment. ECS replaces it if need be.
func (k *Keeper) stay(ctx context.Context) time.Duration {
	k.protection.release()
	if verdict, _ := k.look(ctx); verdict.Surplus && verdict.ExitCounts && k.spent() < longestStay {
		return min(verdict.Next, longestStay-k.spent())
	}
	k.enter(Over)
	return 0
}
