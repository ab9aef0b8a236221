package redissource

import (
	"context"
	_ "embed" // for the scripts
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/scalesignal/scalesignal/source/internal/due"
)

const (
	// maxHeld is how many of the tasks that workers hold are looked at, newest first.
	maxHeld = 5000
	// maxHeldBatch is the most that one call of the script reads. It reads fewer if they are large.
	maxHeldBatch = 250
	// justTakenWithin is how recent a delivery must be to prove that a worker is alive.
	justTakenWithin = 30 * time.Second
	// stalledAfter is how long after the last delivery a silent worker is presumed dead, so that the fleet can scale up from zero.
	stalledAfter = 5 * time.Minute

	// celeryRegistry is the set in which each worker binds its queue for remote control.
	celeryRegistry = "_kombu.binding.celery.pidbox"
)

var (
	//go:embed celery_eta.lua
	celeryETAScript string
	//go:embed celery.lua
	celeryScript string
	//go:embed celery_held.lua
	celeryHeldScript string
)

// A celeryBroker reads what Celery keeps in keys.
type celeryBroker struct {
	config CeleryConfig
	// held has the messages that workers held at the last read, by delivery tag. The messages of all queues
	// share one hash, and only each one's text names its queue. But that never changes, so it is read once.
	held map[string]heldTask
}

type heldTask struct {
	queues []string // that its route leads to
	eta    time.Time
}

type celeryState struct {
	queues     map[string]celeryTasks
	moreHeld   bool     // workers hold over maxHeld
	stranger   string   // a queue outside the config of which workers hold a task
	registered []string // the names of workers, dead ones included
	subscribed bool     // some client may have a worker's kind of subscription
}

// celeryTasks counts the tasks of a queue whose ETA has passed.
type celeryTasks struct {
	listed  int64 // no worker has taken them
	held    int64 // taken, and not acknowledged
	expired int64 // held for over the visibility timeout
	bound   bool  // the queue has been declared
	due     due.Counts
	// Some held task was taken within justTakenWithin, or within stalledAfter.
	justTaken, takenLately bool
}

func (t *celeryTasks) add(other celeryTasks) {
	t.listed, t.held, t.expired = t.listed+other.listed, t.held+other.held, t.expired+other.expired
	t.justTaken, t.takenLately = t.justTaken || other.justTaken, t.takenLately || other.takenLately
}

type celeryReply struct {
	Now    float64
	Queues []struct {
		Lists luaList[celerySample]
		Bound bool
	}
	// Tags is newest first, so that JustTaken, TakenLately and Unexpired count from its start.
	Tags                                    luaList[string]
	Held, JustTaken, TakenLately, Unexpired int
	Registered                              luaList[string]
	Subscribed                              bool
}

func (b *celeryBroker) read(ctx context.Context, server *server) (celeryState, error) {
	config := b.config
	keys := prefixed(config.KeyPrefix, []string{"unacked_index", celeryRegistry})
	args := []any{config.KeyPrefix, config.Separator, maxHeld, justTakenWithin.Seconds(), stalledAfter.Seconds(), config.VisibilityTimeout.Seconds()}
	replies, err := runJSON[celeryReply](ctx, server, celeryETAScript+celeryScript, call{"Celery's queues", keys, append(args, anys(config.Queues)...)})
	if err != nil {
		return celeryState{}, err
	}
	reply := replies[0]
	if err := b.readHeld(ctx, server, reply.Tags); err != nil {
		return celeryState{}, err
	}

	now := time.UnixMicro(int64(reply.Now * 1e6))
	state := celeryState{queues: map[string]celeryTasks{}, moreHeld: reply.Held > maxHeld, subscribed: reply.Subscribed}
	for i, queue := range reply.Queues {
		tasks := celeryTasks{bound: queue.Bound}
		for _, list := range queue.Lists {
			if list, err = list.complete(ctx, server, now); err != nil {
				return celeryState{}, err
			}
			list.addTo(&tasks, now)
		}
		state.queues[config.Queues[i]] = tasks
	}
	for i, tag := range reply.Tags {
		task := b.held[tag]
		ours := slices.IndexFunc(task.queues, func(queue string) bool { return slices.Contains(config.Queues, queue) })
		if ours < 0 {
			if len(task.queues) > 0 {
				state.stranger = task.queues[0]
			}
			continue
		}
		tasks := state.queues[task.queues[ours]]
		tasks.justTaken = tasks.justTaken || i < reply.JustTaken
		tasks.takenLately = tasks.takenLately || i < reply.TakenLately
		if task.eta.After(now) {
			tasks.due.Add(task.eta.Sub(now), 1)
		} else {
			tasks.held++
			if i >= reply.Unexpired {
				tasks.expired++
			}
		}
		state.queues[task.queues[ours]] = tasks
	}
	for _, binding := range reply.Registered {
		state.registered = append(state.registered, strings.TrimSuffix(strings.TrimPrefix(binding, config.Separator+config.Separator), ".celery.pidbox"))
	}
	slices.Sort(state.registered)
	return state, nil
}

type heldReply struct {
	// Tasks has the first of the tags that were asked for. A task that has since been acknowledged has no route.
	Tasks    []struct{ Exchange, RoutingKey, ETA string }
	Bindings map[string]luaList[string] // by exchange
}

// readHeld gives each batch of new tags its own round trip, so that Redis serves others in between.
func (b *celeryBroker) readHeld(ctx context.Context, server *server, tags []string) error {
	held := make(map[string]heldTask, len(tags))
	var unread []string
	for _, tag := range tags {
		if task, ok := b.held[tag]; ok {
			held[tag] = task
		} else {
			unread = append(unread, tag)
		}
	}
	b.held = held

	routes := map[[2]string][]string{}
	for len(unread) > 0 {
		args := append([]any{b.config.KeyPrefix}, anys(unread[:min(len(unread), maxHeldBatch)])...)
		replies, err := runJSON[heldReply](ctx, server, celeryETAScript+celeryHeldScript, call{"the tasks that Celery's workers hold", []string{b.config.KeyPrefix + "unacked"}, args})
		if err != nil {
			return err
		}
		for i, task := range replies[0].Tasks {
			if task.Exchange == "" && task.RoutingKey == "" {
				continue
			}
			route := [2]string{task.Exchange, task.RoutingKey}
			if routes[route] == nil {
				routes[route] = b.route(task.RoutingKey, replies[0].Bindings[task.Exchange])
			}
			held[unread[i]] = heldTask{routes[route], parseETA(task.ETA)}
		}
		unread = unread[len(replies[0].Tasks):]
	}
	return nil
}

// route returns the queues to which an exchange's bindings send a routing key. Without an exchange, the key is the queue.
func (b *celeryBroker) route(routingKey string, bindings []string) (queues []string) {
	for _, binding := range bindings {
		key, rest, _ := strings.Cut(binding, b.config.Separator)
		topic, queue, _ := strings.Cut(rest, b.config.Separator)
		if matches, _ := regexp.MatchString(topic, routingKey); key == routingKey || topic != "" && matches {
			queues = append(queues, queue)
		}
	}
	if len(queues) == 0 {
		return []string{routingKey}
	}
	return queues
}

// parseETA reads a time without a zone as UTC, as Celery does by default. An invalid one counts as already due.
func parseETA(text string) time.Time {
	eta, err := time.Parse(time.RFC3339, text)
	if err != nil {
		eta, _ = time.Parse(time.RFC3339, text+"Z")
	}
	return eta
}
