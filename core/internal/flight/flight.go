// Package flight reads from code that may fail, hang or panic, with at most one read in flight.
package flight

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/scalesignal/scalesignal/internal/guard"
)

// ErrClosed is the result of a read that Close prevented or cut short.
var ErrClosed = errors.New("closed")

// unwindGrace is how long a read that has timed out gets to notice, before it is taken for stuck.
const unwindGrace = 100 * time.Millisecond

// Reader shares one call of a function among all who ask while it runs.
type Reader[T any] struct {
	read    func(context.Context) (T, error)
	timeout time.Duration
	report  func(error)

	mu      sync.Mutex
	current *call[T] // until its goroutine returns, which may be long after it settled
	closed  bool
}

type call[T any] struct {
	cancel   context.CancelCauseFunc
	claimed  atomic.Bool // by whoever settles it
	settled  chan struct{}
	returned chan struct{}
	value    T
	err      error
}

// NewReader returns a Reader. It calls report once for each read, with nil or the failure, before
// any caller sees the result, and once for each read that a stuck one kept from starting.
func NewReader[T any](read func(context.Context) (T, error), timeout time.Duration, report func(error)) *Reader[T] {
	return &Reader[T]{read: read, timeout: timeout, report: report}
}

// Read starts a read or joins the one in flight. The context ends only this caller's wait.
func (r *Reader[T]) Read(ctx context.Context) (T, error) {
	var zero T
	if err := ctx.Err(); err != nil {
		return zero, err
	}
	c, overdue := r.join()
	if overdue {
		select {
		case <-c.returned:
		case <-time.After(unwindGrace):
		case <-ctx.Done():
			return zero, ctx.Err()
		}
		c, overdue = r.join()
	}
	switch {
	case c == nil:
		return zero, ErrClosed
	case overdue:
		err := errors.New("an earlier read has still not returned: make it honour its context")
		r.report(err)
		return zero, err
	}
	select {
	case <-c.settled:
		return c.value, c.err
	case <-ctx.Done():
		return zero, ctx.Err()
	}
}

func (r *Reader[T]) join() (c *call[T], overdue bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, false
	}
	if r.current == nil {
		r.current = r.start()
		return r.current, false
	}
	select {
	case <-r.current.settled:
		return r.current, true
	default:
		return r.current, false
	}
}

func (r *Reader[T]) start() *call[T] {
	parent, cancel := context.WithCancelCause(context.Background())
	ctx, stopTimer := context.WithTimeoutCause(parent, r.timeout, timeoutError(r.timeout))
	c := &call[T]{cancel: cancel, settled: make(chan struct{}), returned: make(chan struct{})}

	var zero, value T
	stopWatching := context.AfterFunc(ctx, func() { r.settle(c, zero, context.Cause(ctx)) })
	guard.Go(func() (err error) {
		value, err = r.read(ctx)
		return err
	}, func(err error) {
		stopWatching()
		if ctx.Err() != nil { // an answer given under cancellation may be partial
			err = context.Cause(ctx)
		}
		if err != nil {
			value = zero
		}
		stopTimer()
		cancel(nil)
		r.settleLast(c, value, err)
	})
	return c
}

// settleLast frees the reader first, so that a caller who reads again at once gets a fresh read.
func (r *Reader[T]) settleLast(c *call[T], value T, err error) {
	r.mu.Lock()
	r.current = nil
	r.mu.Unlock()
	r.settle(c, value, err)
	close(c.returned)
}

func (r *Reader[T]) settle(c *call[T], value T, err error) {
	if c.claimed.Swap(true) {
		<-c.settled
		return
	}
	c.value, c.err = value, err
	if !errors.Is(err, ErrClosed) {
		r.report(err)
	}
	close(c.settled)
}

// Close cancels the read in flight and prevents any other. The channel closes when that read has returned.
func (r *Reader[T]) Close() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	if r.current != nil {
		r.current.cancel(ErrClosed)
		return r.current.returned
	}
	idle := make(chan struct{})
	close(idle)
	return idle
}

type timeoutError time.Duration

func (e timeoutError) Error() string { return fmt.Sprintf("no answer within %s", time.Duration(e)) }
func (timeoutError) Unwrap() error   { return context.DeadlineExceeded }
