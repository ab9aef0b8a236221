package rabbitsource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/scalesignal/scalesignal/source/internal/celery"
)

// A roster maps Celery workers' names to connections, to tell which heartbeats are this fleet's. Each worker consumes
// a remote-control queue, NAME.celery.pidbox, on the same connection as its tasks.
type roster struct {
	members map[string]member    // by the worker's name
	since   map[string]time.Time // when each connection was first seen; zero for those of the first read
}

type member struct {
	connection, host string // of its queue for remote control, if it has one
	askedAt, heardAt time.Time
	pool             string
}

const (
	// askAgainAfter is the least time between lookups of a worker's connection, which changes only if it reconnects.
	askAgainAfter = 10 * time.Second
	// newFor is how long a new connection may go unmatched to a worker, since the broker's statistics come every five seconds.
	newFor = 20 * time.Second
	// maxQuestions bounds the requests of one read. A larger fleet takes several reads to map.
	maxQuestions = 200
)

func (r *roster) poolOf(worker string) string { return r.members[worker].pool }

func (r *roster) update(ctx context.Context, api *api, pools []pool, heard []string, now time.Time) error {
	since, poolOf := map[string]time.Time{}, map[string]string{}
	for _, pool := range pools {
		for name := range pool.connections {
			first, seen := r.since[name]
			if !seen && r.since != nil {
				first = now
			}
			since[name], poolOf[name] = first, pool.name()
		}
	}
	if r.since = since; r.members == nil {
		r.members = map[string]member{}
	}
	for _, name := range heard {
		m := r.members[name]
		m.heardAt = now
		r.members[name] = m
	}
	maps.DeleteFunc(r.members, func(_ string, m member) bool { return poolOf[m.connection] == "" && now.Sub(m.heardAt) > newFor })

	if slices.ContainsFunc(pools, func(p pool) bool { return len(r.unexplained(p)) > 0 }) {
		strangers := slices.DeleteFunc(slices.Clone(heard), func(name string) bool {
			return poolOf[r.members[name].connection] != "" || now.Sub(r.members[name].askedAt) < askAgainAfter
		})
		slices.SortStableFunc(strangers, func(a, b string) int { return r.members[a].askedAt.Compare(r.members[b].askedAt) })
		if err := r.ask(ctx, api, strangers[:min(len(strangers), maxQuestions)], now); err != nil {
			return err
		}
	}
	for name, m := range r.members {
		// A worker that has stopped consuming stays in its pool, since its tasks may still run.
		m.pool = cmp.Or(poolOf[m.connection], m.pool)
		if m.pool != "" && !slices.ContainsFunc(pools, func(p pool) bool { return p.name() == m.pool }) {
			m.pool = pools[0].name()
		}
		r.members[name] = m
	}
	for _, pool := range pools {
		r.matchByHost(pool, heard)
	}
	return nil
}

func (r *roster) ask(ctx context.Context, api *api, workers []string, now time.Time) error {
	answers := make([]queue, len(workers))
	err := inParallel(ctx, workers, func(ctx context.Context, i int, name string) error {
		if err := api.get(ctx, "queues", name+".celery.pidbox", consumerColumns, &answers[i]); !errors.Is(err, errNotFound) {
			return err
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("asking which queues Celery's workers serve: %w", err)
	}
	for i, name := range workers {
		m := r.members[name]
		if m.askedAt = now; len(answers[i].Consumers) > 0 {
			m.connection, m.host = answers[i].Consumers[0].connection(), answers[i].Consumers[0].host()
		}
		r.members[name] = m
	}
	return nil
}

// unexplained returns the hosts of the pool's connections that are no known worker's, by connection.
func (r *roster) unexplained(p pool) map[string]string {
	hosts := map[string]string{}
	for name, c := range p.connections {
		hosts[name] = c.host
	}
	for _, m := range r.members {
		delete(hosts, m.connection)
	}
	return hosts
}

// matchByHost is the fallback for workers whose remote control is off, or has a connection of its own, as under gevent.
// It adds them to the pool if they are exactly as many as its unmatched connections, and on the same hosts where those are known.
func (r *roster) matchByHost(p pool, heard []string) {
	left := r.unexplained(p)
	hosts, connections := slices.Collect(maps.Values(left)), slices.Sorted(maps.Keys(left))
	candidates := slices.DeleteFunc(slices.Clone(heard), func(name string) bool {
		m := r.members[name]
		_, placed := r.since[m.connection]
		return placed || m.askedAt.IsZero() || m.host != "" && !slices.Contains(hosts, m.host)
	})
	// A new worker's own queue may not be in the statistics yet.
	isNew := func(connection string) bool { return time.Since(r.since[connection]) < askAgainAfter }
	if len(candidates) != len(left) || slices.ContainsFunc(connections, isNew) {
		return
	}
	for i, name := range candidates {
		m := r.members[name]
		m.connection, m.pool = connections[i], p.name()
		r.members[name] = m
	}
}

// workers returns the pool's workers, or why some of them cannot be counted.
func (r *roster) workers(p pool, heard celery.Pool, now time.Time) (workers []celery.Worker, blind string) {
	workers = slices.Clone(heard.Live)
	for _, worker := range heard.Silent {
		switch _, connected := p.connections[r.members[worker.Name].connection]; {
		case connected && worker.Active == 0:
			blind = fmt.Sprintf("worker %.100q is connected, but no longer heard. %s", worker.Name, heartbeatFix)
		case connected:
			workers = append(workers, worker) // its main process is held up, and its tasks run on
		}
	}
	for name := range p.connections {
		isHeard := slices.ContainsFunc(workers, func(w celery.Worker) bool { return r.members[w.Name].connection == name })
		if !isHeard && now.Sub(r.since[name]) >= newFor && !r.hasJustLeft(name, now) {
			blind = cmp.Or(blind, fmt.Sprintf("no heartbeat is known to be from the consumer at %.100q. %s", name, heartbeatFix))
		}
	}
	return workers, blind
}

// hasJustLeft reports whether a connection's worker was heard lately. It may have exited, and linger in the broker's statistics.
func (r *roster) hasJustLeft(connection string, now time.Time) bool {
	for _, m := range r.members {
		if m.connection == connection && now.Sub(m.heardAt) < 2*newFor {
			return true
		}
	}
	return false
}
