package celery

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	// abandonedAfter ends the subscription of a source that is no longer read.
	abandonedAfter = 5 * time.Minute
	// readMargin is the time that a read keeps for itself when it waits for heartbeats.
	readMargin = 500 * time.Millisecond
)

// A Subscription delivers the events "worker.*" of one broker.
type Subscription interface {
	// Next returns the body of the next event, or nil after a few seconds without one.
	// It fails once an event may have been missed.
	Next(context.Context) ([]byte, error)
	Close() error
}

// A Listener keeps a subscription. A broker does not replay what a broken one has missed, so after any error
// it starts again from nothing, at the next read. Its zero value is ready, and its methods are for one reader.
type Listener struct {
	mu       sync.Mutex
	heard    *heartbeats // nil while there is no subscription
	lastRead time.Time
}

// Prepare subscribes if need be, and waits until every worker has been heard, if ctx leaves time for that.
func (l *Listener) Prepare(ctx context.Context, subscribe func(context.Context) (Subscription, error)) error {
	warmAt, subscribed := l.use()
	if !subscribed {
		subscription, err := subscribe(ctx)
		if err != nil {
			return fmt.Errorf("subscribing to Celery's heartbeats: %w", err)
		}
		l.mu.Lock()
		l.heard = newHeartbeats(time.Now())
		warmAt = l.heard.warmAt()
		l.mu.Unlock()
		go l.listen(context.WithoutCancel(ctx), subscription)
	}
	wait := time.Until(warmAt)
	if end, ok := ctx.Deadline(); wait <= 0 || wait > 2*defaultInterval || ok && time.Until(end) < wait+readMargin {
		return nil
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return fmt.Errorf("listening to Celery's workers: %w", ctx.Err())
	}
}

func (l *Listener) use() (warmAt time.Time, subscribed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastRead = time.Now()
	if l.heard == nil {
		return time.Time{}, false
	}
	return l.heard.warmAt(), true
}

func (l *Listener) listen(ctx context.Context, subscription Subscription) {
	defer subscription.Close()
	for listening := true; listening; {
		listening = l.note(subscription.Next(ctx))
	}
}

// note reports whether to go on listening.
func (l *Listener) note(body []byte, err error) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil || time.Since(l.lastRead) > abandonedAfter {
		l.heard = nil
		return false
	}
	if body != nil {
		l.heard.hear(time.Now(), body)
	}
	return true
}

// Report sorts the workers into pools. For one that is in none, poolOf returns "".
func (l *Listener) Report(poolOf func(worker string) string) Report {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.heard == nil {
		return Report{Deaf: "there is no subscription to the heartbeats"}
	}
	return l.heard.report(time.Now(), poolOf)
}

// Bury stops counting a silent worker's tasks as running, until its next heartbeat.
func (l *Listener) Bury(name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.heard == nil {
		return
	}
	if worker, known := l.heard.workers[name]; known && time.Now().After(worker.expires()) {
		worker.active = 0
		l.heard.workers[name] = worker
	}
}
