package riverscale

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"
)

// A client drains by removing its queues. Stopping it would give up River's leadership, and with
// that the timers of periodic jobs: one with a period longer than a protected task's shift might never run.
type client struct {
	river   *river.Client[pgx.Tx]
	queues  map[string]river.QueueConfig
	started bool
}

func newClient(pool *pgxpool.Pool, config river.Config, count river.WorkerMiddlewareFunc) (*client, error) {
	// The first plugin is outermost, so the user's middleware is counted, and sees no job that is handed back.
	config.Plugins = append([]rivertype.Plugin{count}, config.Plugins...)
	inner, err := river.NewClient(riverpgxv5.New(pool), &config)
	if err != nil {
		return nil, fmt.Errorf("riverscale: check river.Config: %w", err)
	}
	return &client{river: inner, queues: maps.Clone(config.Queues)}, nil
}

func (c *client) Claim(ctx context.Context) error {
	if !c.started {
		c.started = true
		return c.start(ctx)
	}
	for name, queue := range c.queues {
		if err := c.river.Queues().Add(name, queue); err != nil {
			return fmt.Errorf("riverscale: resuming queue %q: %w", name, err)
		}
	}
	return nil
}

// start gives River a context that ends only if ctx does before it has started: its end would cancel jobs.
func (c *client) start(ctx context.Context) error {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, cancel)()
	if err := c.river.Start(lasting); err != nil {
		return fmt.Errorf("riverscale: starting River; check the database, and that River's migrations have run: %w", err)
	}
	return nil
}

// Drain ignores the errors of Remove, which say only that a context has ended or that the queue has gone.
func (c *client) Drain(ctx context.Context) {
	// Remove waits for one queue's jobs while the others go on claiming. With an ended context it only stops the claims.
	ended, cancel := context.WithCancel(ctx)
	cancel()
	for _, ctx := range []context.Context{ended, ctx} {
		for name := range c.queues {
			_ = c.river.Queues().Remove(ctx, name)
		}
	}
}

// Stop asks the database if River is slow to stop, which it can be with no job left, as in giving up its leadership.
func (c *client) Stop(ctx context.Context) error {
	err := c.river.StopAndCancel(ctx)
	if err == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	claimed, listErr := c.river.JobList(ctx, river.NewJobListParams().States(rivertype.JobStateRunning).First(1).
		Where("attempted_by[array_upper(attempted_by, 1)] = @client", river.NamedArgs{"client": c.river.ID()}))
	if listErr == nil && len(claimed.Jobs) == 0 {
		return nil
	}
	return errors.Join(err, listErr)
}
