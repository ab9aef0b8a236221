package asynqscale

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hibiken/asynq"

	"github.com/scalesignal/scalesignal/middleware/internal/instance"
)

// A server makes an asynq.Server for each spell of claiming, since one that has stopped cannot start again.
type server struct {
	connection asynq.RedisConnOpt
	config     asynq.Config
	handler    asynq.Handler

	current *asynq.Server
	tasks   *tasks
	closed  chan struct{} // when the last server to be drained has shut down
}

func (s *server) Claim(context.Context) error {
	config := s.config
	config.ShutdownTimeout = time.Nanosecond // Drain does the waiting, so Shutdown only hands back what is left
	s.current, s.tasks = asynq.NewServer(s.connection, config), &tasks{next: s.handler, emptied: make(chan struct{})}
	if err := s.current.Start(s.tasks); err != nil {
		return fmt.Errorf("asynqscale: starting asynq: %w", err)
	}
	return nil
}

func (s *server) Drain(ctx context.Context) {
	current, tasks, closed := s.current, s.tasks, make(chan struct{})
	s.closed = closed
	go func() { // Stop and Shutdown take no context, and wait for Redis
		defer close(closed)
		current.Stop()
		select {
		case <-tasks.drain():
		case <-ctx.Done():
		}
		current.Shutdown()
	}()
	select {
	case <-closed:
	case <-ctx.Done():
	}
}

func (s *server) Stop(ctx context.Context) error {
	if s.closed == nil {
		return nil
	}
	select {
	case <-s.closed:
		return nil
	case <-ctx.Done():
	}
	if s.tasks.claimed.Load() == 0 { // asynq is only asleep between two polls, or tidying up
		return nil
	}
	return fmt.Errorf("waiting for Redis: %w", ctx.Err())
}

// tasks follows the running tasks of one server. A task that must not run is parked until Shutdown hands it
// back: any error would use up a retry, and archive a task that has none left.
type tasks struct {
	next    asynq.Handler
	emptied chan struct{} // closed once it is draining and none runs
	claimed atomic.Int64  // running or parked

	mu       sync.Mutex
	running  int
	draining bool
}

func (t *tasks) ProcessTask(ctx context.Context, task *asynq.Task) error {
	// asynq ends the context when it has recorded the task, or has given up on a handler that does not return.
	t.claimed.Add(1)
	context.AfterFunc(ctx, func() { t.claimed.Add(-1) })
	if t.begin() {
		end := sync.OnceFunc(t.end)
		context.AfterFunc(ctx, end)
		if err := t.next.ProcessTask(ctx, task); !errors.Is(err, instance.ErrRefused) {
			return err
		}
		end()
	}
	<-ctx.Done()
	return ctx.Err()
}

// begin is false for a task that was claimed just before a drain that is already over.
func (t *tasks) begin() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.isOver() {
		return false
	}
	t.running++
	return true
}

func (t *tasks) end() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.running--; t.isOver() {
		close(t.emptied)
	}
}

func (t *tasks) drain() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.draining = true; t.isOver() {
		close(t.emptied)
	}
	return t.emptied
}

func (t *tasks) isOver() bool { return t.draining && t.running == 0 }
