package rabbitsource

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxNeighbours bounds the other queues whose consumers are looked at.
const maxNeighbours = 50

// Doubts asks the broker, and says why a read that works might yet be wrong. Each doubt is written for a person.
func (s *Source) Doubts(ctx context.Context) (doubts []string, _ error) {
	if err := s.takeTurn(ctx); err != nil {
		return nil, err
	}
	defer s.endTurn()
	queues, err := s.read(ctx)
	if err != nil {
		return nil, err
	}
	add := func(format string, args ...any) { doubts = append(doubts, fmt.Sprintf(format, args...)) }
	for _, q := range queues {
		switch {
		case s.celery.queues[q.Name] || s.acks == early:
		case q.autoAcks():
			add("A consumer of queue %.100q acknowledges automatically, so the jobs that it holds cannot be counted. "+
				"Have it acknowledge each job when it ends.", q.Name)
		case q.prefetches() && s.consumerSlots == 0:
			add("The consumers of queue %.100q may each hold several messages, and all count as running. "+
				"If they run fewer at once, set that number as a consumer's slots.", q.Name)
		}
	}
	switch blind := s.celery.blind; {
	case blind != "" && s.acks == late:
		add("Celery's prefetched and delayed tasks count as running: %s.", blind)
	case blind != "":
		add("Celery's running tasks are unknown: %s.", blind)
	case s.celery.address == "" && !slices.ContainsFunc(queues, func(q queue) bool { return len(q.Consumers) > 0 }):
		if used, err := s.celery.usesVirtualHost(ctx); err != nil {
			return nil, fmt.Errorf("rabbitsource: %w", err)
		} else if used {
			add("Celery uses this virtual host. Its running tasks come from heartbeats, which cannot be tried until a worker runs. "+
				"This user will need the permissions %s.", celeryRights)
		}
	}

	others, err := s.alsoServed(ctx, queues)
	if err != nil {
		return nil, fmt.Errorf("rabbitsource: looking for the workers' other queues: %w", err)
	}
	if len(others) > 0 {
		add("The workers also consume %.100q, which is not read. Name every queue whose jobs should wake the fleet.", others)
	}
	return doubts, nil
}

// alsoServed returns the durable queues, outside those that are read, that the same connections consume.
func (s *Source) alsoServed(ctx context.Context, read []queue) ([]string, error) {
	var all []struct {
		Name      string
		Durable   bool
		Consumers int
	}
	if err := s.api.get(ctx, "queues", "", "name,durable,consumers", &all); errors.Is(err, errNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var names []string
	for _, q := range all {
		isControl := strings.HasPrefix(q.Name, eventExchange+".") || strings.HasSuffix(q.Name, ".pidbox")
		if q.Durable && q.Consumers > 0 && !isControl && !slices.Contains(s.queues, q.Name) && len(names) < maxNeighbours {
			names = append(names, q.Name)
		}
	}
	pools := poolsOf(read)
	err := inParallel(ctx, names, func(ctx context.Context, i int, name string) error {
		var q queue
		if err := s.api.get(ctx, "queues", name, consumerColumns, &q); err != nil && !errors.Is(err, errNotFound) {
			return err
		}
		if other := (pool{connections: q.connections()}); len(q.Consumers) == 0 || !slices.ContainsFunc(pools, other.overlaps) {
			names[i] = ""
		}
		return nil
	})
	return slices.DeleteFunc(names, func(name string) bool { return name == "" }), err
}
