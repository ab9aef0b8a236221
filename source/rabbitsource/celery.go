package rabbitsource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/source/internal/celery"
)

const (
	heartbeatFix = "Start workers without --without-heartbeat, --heartbeat-interval or --pool solo, or declare acks_late"
	// prefetchMultiplier is Celery's default number of ready tasks that a worker holds for each slot.
	prefetchMultiplier = 4
)

// celeryReader reads the queues that Celery's workers consume. By default they acknowledge a task as it starts,
// and hold those with an ETA unacknowledged, so the broker's counts say nothing of what runs.
type celeryReader struct {
	api      *api
	endpoint amqpEndpoint
	listener celery.Listener
	roster   roster

	address string          // empty until a worker has been seen
	queues  map[string]bool // those whose latest consumers were Celery's
	blind   string          // why the latest read could not use heartbeats, with the fix
}

// recognize returns Celery's queues. Other programs use its client library too, but lack its exchanges.
func (c *celeryReader) recognize(ctx context.Context, queues []queue) (ours []queue, err error) {
	for _, q := range queues {
		i := slices.IndexFunc(q.Consumers, consumer.isKombu)
		if i >= 0 && c.address == "" {
			if used, err := c.usesVirtualHost(ctx); err != nil || !used {
				return nil, err
			}
			c.address = c.endpoint.address(q.Consumers[i].connection())
		}
		if len(q.Consumers) > 0 {
			c.queues[q.Name] = i >= 0
		}
		if c.queues[q.Name] {
			ours = append(ours, q)
		}
	}
	return ours, nil
}

func (c *celeryReader) usesVirtualHost(ctx context.Context) (bool, error) {
	for _, exchange := range []string{eventExchange, "celery.pidbox"} {
		if err := c.api.get(ctx, "exchanges", exchange, "name", new(struct{})); err == nil {
			return true, nil
		} else if !errors.Is(err, errNotFound) {
			return false, fmt.Errorf("looking for Celery's exchanges: %w", err)
		}
	}
	return false, nil
}

// read returns nothing if the heartbeats do not give the running tasks. The field blind then says why.
func (c *celeryReader) read(ctx context.Context, queues []queue, acks acks) (depths []core.QueueDepth, err error) {
	dialing, cancel := halfOf(ctx) // a port that drops packets must leave time for the counts
	defer cancel()
	listenErr := c.listener.Prepare(ctx, func(context.Context) (celery.Subscription, error) { return c.endpoint.subscribe(dialing, c.address) })
	pools := poolsOf(queues)
	heard := c.listener.Report(c.roster.poolOf).Heard
	if err := c.roster.update(ctx, c.api, pools, heard, time.Now()); err != nil {
		return nil, err
	}
	report := c.listener.Report(c.roster.poolOf)

	c.blind = ""
	for _, pool := range pools {
		heard := report.Pools[pool.name()]
		workers, blind := c.roster.workers(pool, heard, time.Now())
		if len(pool.connections) > 0 {
			c.blind = cmp.Or(c.blind, report.Deaf, heard.Misheard, blind)
		}
		depths = append(depths, pool.celeryDepths(workers, heard, acks)...)
	}
	if c.blind == "" {
		return depths, nil
	}
	if listenErr != nil {
		c.blind = listenErr.Error()
	}
	return nil, nil
}

func halfOf(ctx context.Context) (context.Context, context.CancelFunc) {
	if end, ok := ctx.Deadline(); ok {
		return context.WithTimeout(ctx, time.Until(end)/2)
	}
	return context.WithCancel(ctx)
}

// celeryDepths reports the workers' tasks under the pool's first queue, since a heartbeat names none.
func (p pool) celeryDepths(workers []celery.Worker, heard celery.Pool, acks acks) []core.QueueDepth {
	var ready, held int64
	for _, q := range p.queues {
		ready, held = ready+*q.Ready, held+*q.Unacknowledged
	}
	active := celery.Active(workers)
	if acks == late || acks != early && celery.HoldsOnlyRunning(ready, held, active) {
		held = max(held-active, 0)
	}
	// A worker with a free slot would run a ready task, so what it holds must have an ETA.
	if ready == 0 && slices.ContainsFunc(workers, func(w celery.Worker) bool { return w.Active < heard.MostActive }) {
		held = 0
	}
	if len(p.connections) > 0 {
		held = min(held, prefetchMultiplier*active)
	}

	depths := p.depths()
	for i, q := range p.queues {
		prefetched := min(held, *q.Unacknowledged)
		depths[i].Queued, held = *q.Ready+prefetched, held-prefetched
		depths[i].Workers, depths[i].WorkersKnown = int64(max(len(workers), len(p.connections))), true
		if len(depths) > 1 {
			depths[i].JobDuration = heard.TaskLength
		}
	}
	depths[0].Running, depths[0].Ended, depths[0].EndedKnown = active, heard.Ended, true
	return depths
}
