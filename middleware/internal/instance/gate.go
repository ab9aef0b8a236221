package instance

import (
	"cmp"
	"context"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/scaling/ecsprotect"
)

const (
	// A job that must end this soon does not wait for protection. It would be over within the 30 s
	// that ECS allows after SIGTERM, and could time out before it had been handed back.
	shortJob = 10 * time.Second
	// The wait may take one part in so many of a longer job's time.
	waitShare = 100
	// spareLasts outlasts a library's stop and start.
	spareLasts = 30 * time.Second
)

// A gate stands between a job's claim and its start, since a library claims without asking.
//
// The first job of an idle task waits for ECS to confirm protection, and is turned away if ECS refuses.
// Jobs that overlap share its pass: that protection stands while any of them runs, even if ECS refuses
// to renew it, so a job claimed just as a drain begins is safe to run.
type gate struct {
	protector *ecsprotect.Protector
	worker    *core.Worker
	claims    *claims
	stop      func()
	spare     atomic.Pointer[func()]

	mu      sync.Mutex // held while the first job waits, so that the next ones do too
	jobs    int
	release func() // of the pass, while there are jobs
}

func newGate(sampler *core.Sampler, config ecsprotect.Config, claims *claims) (*gate, error) {
	config.AgentURI = cmp.Or(config.AgentURI, os.Getenv("ECS_AGENT_URI"))
	onDrain := config.OnDrain
	config.OnDrain = func(draining bool) {
		claims.setBarred(draining)
		if onDrain != nil {
			onDrain(draining)
		}
	}
	protector, err := ecsprotect.New(sampler, config)
	if err != nil {
		return nil, err
	}
	return &gate{protector: protector, worker: sampler.Worker(), claims: claims, stop: func() {}}, nil
}

func (g *gate) start(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { g.protector.Run(ctx) })
	g.stop = func() {
		g.keepSpare(nil)
		cancel()
		running.Wait()
	}
}

// enter is false for a job that must be handed back. A job's deadline, as asynq gives one, runs from its
// claim, so a job whose wait has cost it a part of its time is handed back too, and starts afresh.
func (g *gate) enter(ctx context.Context) (leave func(), ok bool) {
	deadline, hasDeadline := ctx.Deadline()
	allowed := time.Until(deadline)
	if hasDeadline && allowed <= shortJob {
		return func() {}, true
	}
	if !g.join() {
		return nil, false
	}
	if hasDeadline && time.Until(deadline) < allowed-allowed/waitShare {
		g.keepSpare(sync.OnceFunc(g.leave))
		g.claims.end()
		return nil, false
	}
	g.keepSpare(nil)
	return g.leave, true
}

// keepSpare holds the share of a job that was handed back, in place of any earlier one, so that it need not wait again.
func (g *gate) keepSpare(leave func()) {
	var spare *func()
	if leave != nil {
		spare = &leave
		time.AfterFunc(spareLasts, leave)
	}
	if earlier := g.spare.Swap(spare); earlier != nil {
		(*earlier)()
	}
}

func (g *gate) join() (ok bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.jobs == 0 {
		// The lease tells the protector that this is no empty poll, so it says no only to a task that must drain.
		defer g.worker.HoldLease()()
		if g.release, ok = g.protector.TryEnter(context.Background()); !ok {
			g.claims.end()
			return false
		}
	}
	g.jobs++
	return true
}

func (g *gate) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.jobs--; g.jobs == 0 {
		g.release()
	}
}
