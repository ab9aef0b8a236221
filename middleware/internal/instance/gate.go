package instance

import (
	"cmp"
	"context"
	"os"
	"sync"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/scaling/ecsprotect"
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
		cancel()
		running.Wait()
	}
}

func (g *gate) enter() (ok bool) {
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
