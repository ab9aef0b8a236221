// Package rabbitsource reads the depth of RabbitMQ's classic and quorum queues from its management API.
//
// Ready messages are queued, unacknowledged ones are running, and acknowledged ones have ended. The broker
// gathers these counts every five seconds, so they can be about ten seconds late. It keeps no ages.
//
// A read is one request for each queue. The user needs the tag "management" and a permission entry on
// the virtual host, which may match nothing.
//
// Celery's workers are recognised. Their running and ended tasks come from their heartbeats, so keep the source: the first
// read that finds one listens for 3 s, if its deadline allows. It stops listening after five minutes without a read.
// The user must then be allowed to configure, write and read queues named "scalesignal.*", and to read the exchange "celeryev".
package rabbitsource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/scalesignal/scalesignal/core"
)

// Config configures a [Source].
type Config struct {
	// URL is the management API's, as in https://USER:PASSWORD@HOST:15671, with its path prefix if it has one.
	URL string
	// VirtualHost defaults to "/".
	VirtualHost string
	// Queues are those to read. There is no default, since a virtual host also holds replies and dead letters.
	Queues []string
	// ConsumerSlots is how many jobs one consumer runs at once. A connection's consumers of different queues share them.
	// The messages that are prefetched beyond them are queued. The default, 0, counts every unacknowledged message as running.
	ConsumerSlots int
	// AcksEarly says that workers acknowledge a message as its job starts. Unless they are Celery's, and heard,
	// running jobs are then unknown, and unacknowledged messages are queued.
	AcksEarly bool
	// AcksLate says that every Celery task of these queues has acks_late, so that they can be counted without heartbeats.
	AcksLate bool
	// AMQPURL is where to listen for Celery's heartbeats, as in amqps://HOST:5671, with the user of URL.
	// The default is URL's host, on the port that the workers use, with TLS if URL has it.
	AMQPURL string
	// Client defaults to [http.DefaultClient]. The certificates of its transport serve for AMQP too.
	Client *http.Client
}

// A Source is a [core.Source] for RabbitMQ. It is safe for concurrent use.
type Source struct {
	api           *api
	queues        []string
	consumerSlots int64
	acks          acks
	celery        *celeryReader
	turn          chan struct{} // held for each read, since it goes on from the last
}

// acks is what the config says of when workers acknowledge a job.
type acks int

const (
	unstated acks = iota
	early
	late
)

// New returns a source. It contacts nothing.
func New(config Config) (*Source, error) {
	api, err := newAPI(cmp.Or(config.Client, http.DefaultClient), config.URL, cmp.Or(config.VirtualHost, "/"))
	switch {
	case err != nil:
		return nil, fmt.Errorf("rabbitsource: %w", err)
	case len(config.Queues) == 0 || slices.Contains(config.Queues, ""):
		return nil, errors.New("rabbitsource: Config.Queues is empty, or has an empty name: name the queues to read")
	case config.ConsumerSlots < 0:
		return nil, fmt.Errorf("rabbitsource: Config.ConsumerSlots is %d: use a positive number, or 0 if consumers prefetch only what they run", config.ConsumerSlots)
	case config.AcksEarly && config.AcksLate:
		return nil, errors.New("rabbitsource: Config.AcksEarly and Config.AcksLate are both set: set the one that is true, or neither")
	}
	endpoint, err := newAMQPEndpoint(api, config.AMQPURL)
	if err != nil {
		return nil, fmt.Errorf("rabbitsource: %w", err)
	}
	source := &Source{
		api: api, queues: slices.Compact(slices.Sorted(slices.Values(config.Queues))), consumerSlots: int64(config.ConsumerSlots), acks: unstated,
		celery: &celeryReader{api: api, endpoint: endpoint, queues: map[string]bool{}}, turn: make(chan struct{}, 1),
	}
	if config.AcksEarly {
		source.acks = early
	} else if config.AcksLate {
		source.acks = late
	}
	return source, nil
}

// Depth reads every queue. If one fails, it returns only an error.
func (s *Source) Depth(ctx context.Context) (depths []core.QueueDepth, _ error) {
	if err := s.takeTurn(ctx); err != nil {
		return nil, err
	}
	defer s.endTurn()
	queues, err := s.read(ctx)
	if err != nil {
		return nil, err
	}
	celerys, err := s.celery.recognize(ctx, queues)
	if err == nil && len(celerys) > 0 {
		depths, err = s.celery.read(ctx, celerys, s.acks)
	}
	if err != nil {
		return nil, fmt.Errorf("rabbitsource: %w", err)
	}
	if depths == nil {
		depths = s.plainDepths(celerys, s.acks != late)
	}
	others := slices.DeleteFunc(queues, func(q queue) bool { return s.celery.queues[q.Name] })
	depths = append(depths, s.plainDepths(others, s.acks == early)...)
	slices.SortFunc(depths, func(a, b core.QueueDepth) int { return cmp.Compare(a.Queue, b.Queue) })
	return depths, nil
}

func (s *Source) plainDepths(queues []queue, acksEarly bool) (depths []core.QueueDepth) {
	pools := poolsOf(queues)
	for _, pool := range pools {
		for _, depth := range pool.plainDepths(s.consumerSlots, acksEarly) {
			if len(pools) > 1 && depth.Slots > 0 {
				depth.Pool = pool.name()
			}
			depths = append(depths, depth)
		}
	}
	return depths
}

func (s *Source) read(ctx context.Context) ([]queue, error) {
	queues := make([]queue, len(s.queues))
	return queues, inParallel(ctx, s.queues, func(ctx context.Context, i int, name string) error {
		err := s.api.get(ctx, "queues", name, queueColumns, &queues[i])
		if err == nil {
			err = queues[i].check(name)
		}
		if err != nil {
			return fmt.Errorf("rabbitsource: queue %.100q of virtual host %.100q: %w", name, s.api.virtualHost, err)
		}
		return nil
	})
}

func (s *Source) takeTurn(ctx context.Context) error {
	select {
	case s.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("rabbitsource: waiting for another read: %w", ctx.Err())
	}
}

func (s *Source) endTurn() { <-s.turn }
