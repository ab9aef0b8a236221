package redissource

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

func (c *celeryLayout) doubts(ctx context.Context, server *server) ([]string, error) {
	state, err := c.broker.read(ctx, server)
	if err != nil {
		return nil, err
	}
	doubts, err := doubtReplication(ctx, server, c.config.KeyPrefix+celeryRegistry)
	add := func(format string, args ...any) { doubts = append(doubts, fmt.Sprintf(format, args...)) }

	for _, queue := range c.config.Queues {
		if tasks := state.queues[queue]; !tasks.bound && tasks.listed+tasks.held == 0 {
			add("Celery has no record of queue %.100q, so it counts as empty. If it has tasks, check its name, the database and the key prefix.", queue)
		}
	}
	if others := c.unreadQueues(ctx, server); len(others) > 0 && c.config.Workers == "" {
		add("Celery also has %.100q, which is not read. Name every queue that this fleet serves, or give a pattern for its workers.", others)
	}
	if state.moreHeld {
		add("Workers hold over %d tasks, and the older ones are not counted as queued. Most often they have distant ETAs: keep those outside Celery.", maxHeld)
	}
	for _, pool := range c.pools {
		switch {
		case pool.blind == "":
		case pool.countsHeld:
			add("Prefetched tasks of %.100q count as running: %s.", pool.queues, pool.blind)
		default:
			add("The running tasks of %.100q are unknown: %s.", pool.queues, pool.blind)
		}
	}

	heard := c.listener.Report(c.poolOf).Heard
	isOurs := func(name string) bool { return c.poolOf(name) != "" }
	silent := slices.IndexFunc(state.registered, func(name string) bool { return isOurs(name) && !slices.Contains(heard, name) })
	switch {
	case len(heard) == 0:
		return doubts, err
	case !slices.ContainsFunc(heard, isOurs):
		add("No worker that was heard, such as %.100q, matches %.100q. Unless this fleet is at zero, check the pattern.", heard[0], c.config.Workers)
	case silent >= 0:
		add("Worker %.100q is registered, but not heard. If it is alive, its running tasks are not counted.", state.registered[silent])
	}
	if c.config.Workers == "" {
		add(`Heartbeats name no queue, so every worker counts as this fleet's, such as %.100q. Give a pattern for this fleet's workers, or "*" if all are.`, heard[0])
	}
	return doubts, err
}

// unreadQueues finds queues by the exchange that Celery declares for each. It looks through the first keys only,
// and finds none if the user may not scan.
func (c *celeryLayout) unreadQueues(ctx context.Context, server *server) (queues []string) {
	const rounds, keysInARound = 20, 1000
	prefix := c.config.KeyPrefix + "_kombu.binding."
	var cursor uint64
	for round := 0; round == 0 || cursor != 0 && round < rounds; round++ {
		var keys []string
		keys, cursor = server.client.Scan(ctx, cursor, "*_kombu.binding.*", keysInARound).Val()
		for _, key := range keys {
			name, ours := strings.CutPrefix(key, prefix)
			if ours && name != "celeryev" && !strings.HasSuffix(name, ".pidbox") && !slices.Contains(c.config.Queues, name) {
				queues = append(queues, name)
			}
		}
	}
	slices.Sort(queues)
	return slices.Compact(queues)
}
