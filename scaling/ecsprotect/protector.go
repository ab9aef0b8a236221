// Package ecsprotect keeps ECS from stopping a busy task when its service scales in or deploys.
//
// A task is protected while its [core.Worker] has a job or a lease, however that got there, and while
// a poller is inside the gate ([Protector.Enter]). A poll loop passes the gate before it claims, so no
// job starts unprotected. To drain, the gate shuts until ECS stops the task or turns out to need it.
//
// With [Config.Service], the tasks agree on which of them are the surplus, and those drain. Without it, a task
// drains when ECS refuses to protect it, and from time to time so that a deployment can replace it.
//
// An agent that fails never stops jobs: they run unprotected, and the log says so.
package ecsprotect

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/internal/ecsagent"
	"github.com/scalesignal/scalesignal/internal/guard"
	"github.com/scalesignal/scalesignal/internal/logqueue"
	"github.com/scalesignal/scalesignal/internal/surplus"
)

const (
	stepEvery    = 250 * time.Millisecond
	recheckEvery = time.Second
)

// A Protector manages one task's protection, so a task has only one: see [Config.OtherSamplers].
// It is safe for concurrent use.
type Protector struct {
	config  Config
	agent   ecsagent.Agent
	workers []*core.Worker
	now     func() time.Time
	logger  *slog.Logger

	looking sync.Mutex // held across a look at the service; taken before mu
	lookout surplus.Lookout
	lookAt  time.Time

	calling     sync.Mutex  // held across a call to the agent; taken before mu
	draining    atomic.Bool // as the workers were last told; written with calling held
	warnOfShift sync.Once

	mu    sync.Mutex
	state state
	ended load // catches jobs that came and went between two steps
}

// New validates config and returns a protector for the sampler's worker, with the sampler's clock and
// logger. It starts nothing: call [Protector.Run].
func New(sampler *core.Sampler, config Config) (*Protector, error) {
	if hasNoJobs(sampler) {
		return nil, errors.New("ecsprotect: there are no jobs to protect: pass a sampler that is not a Watcher")
	}
	config = config.withDefaults()
	if err := config.validate(); err != nil {
		return nil, err
	}
	shared := sampler.Config()
	p := &Protector{
		config: config,
		agent:  ecsagent.New(config.AgentURI, config.HTTPClient),
		now:    shared.Now, logger: new(logqueue.Queue).Wrap(shared.Logger).With("fleet", shared.Fleet),
		state: state{
			linger: config.Linger, expiry: config.Expiry, severalPools: len(config.OtherSamplers) > 0, canDrain: config.OnDrain != nil,
			retry: backoff{limit: maxRetryDelay}, rest: backoff{limit: config.MaxRest}, shift: newShift(config.MaxShift, shared.Instance),
			stray: true, // the process may have restarted in a protected task
		},
	}
	p.lookout = surplus.Lookout{Elector: surplus.Elector{Reader: config.Service, Name: config.AgentURI}, Now: p.now, Logger: p.logger}
	for _, s := range append([]*core.Sampler{sampler}, config.OtherSamplers...) {
		p.workers = append(p.workers, s.Worker())
		s.Worker().OnEnd(p.noteEnd)
	}
	return p, nil
}

func (p *Protector) noteEnd(result core.JobResult) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ended.jobEnded, p.ended.longestJob = true, max(p.ended.longestJob, result.Duration)
}

// Run does as [Protector.Step] does four times a second until ctx ends. It then gives up protection if the
// task is idle; otherwise the last poller to leave the gate does, or the protection expires.
func (p *Protector) Run(ctx context.Context) {
	p.update(func(s *state) { s.stopped = false })
	var looking sync.WaitGroup
	defer looking.Wait()
	if p.config.Service != nil { // apart, so that a slow API delays no protection
		looking.Go(func() { repeat(ctx, func() { p.look(ctx) }) })
	}
	repeat(ctx, p.step)
	p.update(func(s *state) { s.stopped = true })
	p.step()
}

func repeat(ctx context.Context, do func()) {
	ticker := time.NewTicker(stepEvery)
	defer ticker.Stop()
	for ctx.Err() == nil {
		do()
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

// Step does what is due now: it protects jobs and leases that did not pass the gate, renews protection,
// gives it up when the task has been idle, asks again after a refusal, and looks at the service. It calls
// ECS only when something is due. Call it in place of [Protector.Run] to drive a virtual clock.
func (p *Protector) Step() {
	p.look(context.Background())
	p.step()
}

func (p *Protector) look(ctx context.Context) {
	p.looking.Lock()
	defer p.looking.Unlock()
	if p.config.Service == nil || p.now().Before(p.lookAt) {
		return
	}
	verdict, seen := p.lookout.Look(ctx)
	p.lookAt = p.now().Add(verdict.Next)
	p.update(func(s *state) { s.learn(verdict, seen) })
}

func (p *Protector) step() {
	var due bool
	if p.update(func(s *state) { due = s.due() != noCall || s.draining() != p.draining.Load() }); !due {
		return
	}
	p.calling.Lock()
	defer p.calling.Unlock()
	p.announceDrain()
	p.callAgent()
}

// Enter waits until the caller may claim a job, and protects the task first. It fails only when ctx ends.
//
// Call leave when the claim came back empty, or when the job has ended; it may be repeated. The job must
// be counted by the worker, or the poll is taken for an empty one. Enter and leave call the agent on the
// caller's goroutine, for at most six seconds a call, and only as the task turns busy or idle.
func (p *Protector) Enter(ctx context.Context) (leave func(), err error) {
	for {
		if leave, ok := p.TryEnter(ctx); ok {
			return leave, nil
		}
		select {
		case <-time.After(recheckEvery):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// TryEnter is [Protector.Enter] without the wait for a gate that is shut. It is false, with a nil leave,
// while the task drains, rests or sees no work, and when ctx has ended.
func (p *Protector) TryEnter(ctx context.Context) (leave func(), ok bool) {
	if ctx.Err() != nil {
		return nil, false
	}
	var found gate
	var working bool
	p.update(func(s *state) {
		s.canDrain = true
		if found, working = s.gate(), s.working; found == open {
			s.passes++
		}
	})
	switch found {
	case open:
		ok = true
	case shut:
		p.step()
	case openOnceProtected:
		ok = (working || p.seesWork(ctx)) && p.protectAndPass()
	}
	if !ok {
		return nil, false
	}
	return sync.OnceFunc(p.leave), true
}

func (p *Protector) seesWork(ctx context.Context) bool {
	if p.config.HasWork == nil {
		return true
	}
	// If the store is down, the claim will say so.
	has, err := p.config.HasWork(ctx)
	return (has || err != nil) && ctx.Err() == nil
}

func (p *Protector) protectAndPass() (passed bool) {
	p.calling.Lock()
	defer p.calling.Unlock()
	var found gate // another poller may have been answered meanwhile
	p.update(func(s *state) {
		if found = s.gate(); found != shut {
			s.passes++
		}
	})
	if found != openOnceProtected {
		return found == open
	}
	p.callAgent()
	p.update(func(s *state) {
		if passed = !s.draining(); !passed {
			s.passes--
		}
	})
	return passed
}

func (p *Protector) leave() {
	var due call
	p.update(func(s *state) {
		s.passes--
		due = s.due()
	})
	if due == release {
		p.step()
	}
}

// update runs fn on the state, brought up to date with the clock and the workers.
func (p *Protector) update(fn func(*state)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	current := p.ended
	p.ended = load{}
	for _, worker := range p.workers {
		stats := worker.Stats()
		current.jobs += stats.Busy + stats.Waiting
		current.leases += stats.Leases
	}
	p.state.observe(p.now(), current)
	fn(&p.state)
}

// callAgent makes the call that is due, if any. It needs p.calling held.
func (p *Protector) callAgent() {
	var c call
	var before, after state
	if p.update(func(s *state) { c, before = s.begin(), *s }); c == noCall {
		return
	}
	var err error
	if c == protect {
		err = p.agent.Protect(p.config.Expiry)
	} else {
		err = p.agent.Release()
	}
	p.update(func(s *state) {
		s.finish(c, before.now, err)
		after = *s
	})
	p.logChange(before, after, err)
	p.announceDrain()
}

func (p *Protector) logChange(before, after state, err error) {
	switch {
	case after.failing && !before.failing:
		p.logger.Warn("ecsprotect: cannot set task protection; jobs go on, and scale-in may interrupt them",
			"event", "protection_failed", "error", err)
	case before.failing && !after.failing:
		p.logger.Info("ecsprotect: task protection works again", "event", "protection_recovered")
	}
	if after.shift.over() && !after.canDrain {
		p.warnOfShift.Do(func() {
			p.logger.Warn("ecsprotect: this task is never idle and cannot drain, so it would hold up a deployment; set Config.OnDrain",
				"event", "cannot_drain")
		})
	}
	switch {
	case after.taskStopping:
		p.logger.Info("ecsprotect: ECS is stopping this task, so the gate stays shut", "event", "task_stopping")
	case after.blocked && !before.blocked:
		p.logger.Info("ecsprotect: protection refused, as ECS has more protected tasks than it wants", "event", "protection_blocked")
	case before.blocked && !after.blocked:
		p.logger.Info("ecsprotect: protection is no longer refused", "event", "protection_unblocked")
	}
}

// announceDrain tells the workers and OnDrain of a change. It needs p.calling held.
func (p *Protector) announceDrain() {
	var draining, shiftOver, informed bool
	p.update(func(s *state) { draining, shiftOver, informed = s.draining(), s.shift.over(), s.informed })
	if p.draining.Swap(draining) == draining {
		return
	}
	if draining && shiftOver && informed {
		p.logger.Info("ecsprotect: the service has no more need of this task, so it takes no more jobs", "event", "draining")
	} else if draining && shiftOver {
		p.logger.Info("ecsprotect: draining to rest, so that a deployment can replace this task", "event", "shift_ended")
	}
	for _, worker := range p.workers {
		worker.SetDraining(draining)
	}
	if p.config.OnDrain == nil {
		return
	}
	if err := guard.Call(func() error { p.config.OnDrain(draining); return nil }); err != nil {
		p.logger.Warn("ecsprotect: contained a panic in OnDrain", "event", "hook_panicked", "error", err)
	}
}
