package core

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/scalesignal/scalesignal/internal/guard"
	"github.com/scalesignal/scalesignal/internal/logctx"
)

// A pusher feeds one sink, one snapshot at a time. It has a goroutine only while a push is in flight.
type pusher struct {
	sink     Sink
	name     string
	interval time.Duration
	log      logctx.Log
	errors   *tally
	streak   streak

	mu      sync.Mutex
	cancel  context.CancelFunc // of the push in flight
	overdue time.Time          // when that push counts as stuck
	current *parcel            // nil when idle
	next    *parcel
}

// A parcel is a snapshot on its way to a sink. Whoever waits for one that was replaced
// gets the result of its replacement, which carries the same counts and more.
type parcel struct {
	sink     string
	snapshot Snapshot
	offered  time.Time
	done     chan struct{}
	err      error
}

func newPusher(sink Sink, config Config, log logctx.Log, failures *tally) *pusher {
	name := strings.TrimPrefix(fmt.Sprintf("%T", sink), "*")
	if named, ok := sink.(NamedSink); ok {
		name = named.Name()
	}
	return &pusher{sink: sink, name: name, interval: config.Interval, log: log, errors: failures, streak: streak{
		logger: log.Queue.Wrap(config.Logger).With("fleet", config.Fleet, "sink", name), event: "push",
		failed: "cannot push to a sink; trying again each interval", recovered: "pushing to the sink works again",
	}}
}

func (p *pusher) offer(snapshot Snapshot) *parcel {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.next == nil {
		p.next = &parcel{sink: p.name, done: make(chan struct{})}
	}
	next := p.next
	next.snapshot, next.offered = snapshot, time.Now()
	if p.current == nil {
		p.pushNext()
	} else if time.Now().After(p.overdue) {
		p.noteStuck()
	}
	return next
}

// noteStuck runs under locks that Shutdown needs, so it spares them even a short wait for the logger.
func (p *pusher) noteStuck() {
	p.errors.observe(0, p.name)
	if p.streak.extend() {
		go p.streak.warn(errors.New("an earlier push has still not returned: make Push honour its context"))
	}
}

// pushNext needs p.mu held and no push in flight.
func (p *pusher) pushNext() {
	next := p.next
	p.current, p.next = nil, nil
	switch {
	case next == nil:
		return
	case time.Since(next.offered) > p.interval:
		next.finish(errors.New("the snapshot grew stale behind an earlier push"))
		return
	}
	// The push ends before the next tick, so that a slow sink never falls behind.
	timeout := p.interval * 4 / 5
	ctx, cancel := context.WithTimeout(logctx.With(context.Background(), p.log), timeout)
	p.current, p.cancel, p.overdue = next, cancel, time.Now().Add(timeout+unwindGrace)
	guard.Go(func() error { return p.sink.Push(ctx, next.snapshot) }, func(err error) {
		cancel()
		p.note(err)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.pushNext()
		next.finish(err)
	})
}

func (p *pusher) note(err error) {
	if err != nil {
		p.errors.observe(0, p.name)
	}
	p.streak.note(err)
}

// yieldToFinal cancels the push in flight, unless it is the final one.
func (p *pusher) yieldToFinal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current != nil && !p.current.snapshot.Final {
		p.cancel()
	}
}

// close cancels the push in flight and drops the one behind it. The channel closes when that push
// has returned, and is nil if there was none.
func (p *pusher) close() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.next != nil {
		p.next.finish(ErrShutDown)
		p.next = nil
	}
	if p.current == nil {
		return nil
	}
	p.cancel()
	return p.current.done
}

func (p *parcel) finish(err error) {
	p.err = err
	close(p.done)
}

func awaitParcels(ctx context.Context, parcels []*parcel) error {
	var errs []error
	for _, p := range parcels {
		err := await(ctx, p.done)
		if err == nil {
			err = p.err
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("scalesignal: push to sink %s: %w", p.sink, err))
		}
	}
	return errors.Join(errs...)
}

// await waits for done to close, and prefers that to the context's end. A nil channel counts as closed.
func await(ctx context.Context, done <-chan struct{}) error {
	if done == nil {
		return nil
	}
	select {
	case <-done:
	case <-ctx.Done():
	}
	select {
	case <-done:
		return nil
	default:
		return ctx.Err()
	}
}
