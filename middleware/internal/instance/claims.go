package instance

import (
	"context"
	"sync"

	"github.com/scalesignal/scalesignal/core"
)

// claims says when the library may claim jobs, and has the worker report no free slot while it does not.
type claims struct {
	worker  *core.Worker
	changed chan struct{}

	mu       sync.Mutex
	barred   bool               // by the protector
	endSpell context.CancelFunc // nil between spells
}

func newClaims(worker *core.Worker) *claims {
	return &claims{worker: worker, changed: make(chan struct{}, 1)}
}

// begin waits until claims are allowed, and returns a context that ends when they must stop. It is false once ctx has ended.
func (c *claims) begin(ctx context.Context) (spell context.Context, ok bool) {
	for ctx.Err() == nil {
		c.update(func() {
			if ok = !c.barred; ok {
				spell, c.endSpell = context.WithCancel(ctx)
			}
		})
		if ok {
			return spell, true
		}
		select {
		case <-c.changed:
		case <-ctx.Done():
		}
	}
	return nil, false
}

func (c *claims) end() { c.update(c.endLocked) }

func (c *claims) setBarred(barred bool) {
	c.update(func() {
		if c.barred = barred; barred {
			c.endLocked()
		}
	})
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

func (c *claims) endLocked() {
	if c.endSpell != nil {
		c.endSpell()
		c.endSpell = nil
	}
}

// update overrules the protector, which takes a drain for over when ECS relents. A library
// that has begun to drain cannot claim again until its last job has ended.
func (c *claims) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	c.worker.SetDraining(c.endSpell == nil)
}
