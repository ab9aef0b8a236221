// Package slots is a resizable first-come, first-served semaphore that knows what its holders are doing.
package slots

import (
	"context"
	"sync"
)

// Use is what a slot is held for.
type Use int

const (
	// Work is a running job.
	Work Use = iota
	// Reservation is a slot kept for a job that may never come.
	Reservation
	uses
)

// State is one consistent reading of a Pool.
type State struct {
	Limit    int // negative: unlimited
	Busy     int
	Waiting  int // for Work only
	Leases   int
	Draining bool
}

// Pool hands out slots. One lock covers every count, so that a job moving from waiting to busy,
// or from a slot to a lease, is never seen in both places or in neither.
type Pool struct {
	mu       sync.Mutex
	limit    int
	held     [uses]int
	waiting  [uses]int
	leases   int
	draining bool
	line     waiter // the sentinel of a ring

	spare sync.Pool
}

type waiter struct {
	use        Use
	granted    chan struct{}
	prev, next *waiter // nil once out of the line
}

// New returns a pool of limit slots, or an unlimited one if limit is negative.
func New(limit int) *Pool {
	p := &Pool{limit: limit}
	p.line.prev, p.line.next = &p.line, &p.line
	p.spare.New = func() any { return &waiter{granted: make(chan struct{}, 1)} }
	return p
}

// TryAcquire takes a slot if one is free.
func (p *Pool) TryAcquire(use Use) bool {
	p.mu.Lock()
	// Room implies an empty line: whatever makes room serves the line first.
	ok := p.hasRoom()
	if ok {
		p.held[use]++
	}
	p.mu.Unlock()
	return ok
}

// Acquire waits for a slot. If it returns the context's error, it holds none.
func (p *Pool) Acquire(ctx context.Context, use Use) error {
	w := p.spare.Get().(*waiter)
	defer p.spare.Put(w)

	p.mu.Lock()
	w.use, w.prev, w.next = use, p.line.prev, &p.line
	w.prev.next, w.next.prev = w, w
	p.waiting[use]++
	p.serveLine()
	p.mu.Unlock()

	select {
	case <-w.granted:
		if ctx.Err() == nil {
			return nil
		}
	case <-ctx.Done():
		if p.withdraw(w) {
			return ctx.Err()
		}
		<-w.granted
	}
	p.Release(use)
	return ctx.Err()
}

func (p *Pool) withdraw(w *waiter) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	inLine := w.next != nil
	if inLine {
		p.leaveLine(w)
	}
	return inLine
}

// Occupy takes a slot for Work even if none is free.
func (p *Pool) Occupy() {
	p.mu.Lock()
	p.held[Work]++
	p.mu.Unlock()
}

// Redeem turns a Reservation into Work.
func (p *Pool) Redeem() {
	p.mu.Lock()
	p.held[Reservation]--
	p.held[Work]++
	p.mu.Unlock()
}

// Release gives a slot back.
func (p *Pool) Release(use Use) {
	p.mu.Lock()
	p.held[use]--
	p.serveLine()
	p.mu.Unlock()
}

// SetLimit resizes the pool. Holders above a lower limit keep their slots until they release them.
func (p *Pool) SetLimit(limit int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.limit = limit
	p.serveLine()
}

// AddLeases changes the number of leases held.
func (p *Pool) AddLeases(delta int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.leases += delta
}

// SetDraining records whether the owner has stopped taking new work.
func (p *Pool) SetDraining(draining bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.draining = draining
}

// State reads every count at one instant.
func (p *Pool) State() State {
	p.mu.Lock()
	defer p.mu.Unlock()
	return State{Limit: p.limit, Busy: p.held[Work], Waiting: p.waiting[Work], Leases: p.leases, Draining: p.draining}
}

func (p *Pool) hasRoom() bool {
	return p.limit < 0 || p.held[Work]+p.held[Reservation] < p.limit
}

func (p *Pool) serveLine() {
	for p.line.next != &p.line && p.hasRoom() {
		w := p.line.next
		p.leaveLine(w)
		p.held[w.use]++
		w.granted <- struct{}{}
	}
}

func (p *Pool) leaveLine(w *waiter) {
	w.prev.next, w.next.prev = w.next, w.prev
	w.prev, w.next = nil, nil
	p.waiting[w.use]--
}
