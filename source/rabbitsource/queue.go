package rabbitsource

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
)

const (
	consumerColumns = "consumer_details.ack_required,consumer_details.active,consumer_details.prefetch_count,consumer_details.consumer_tag," +
		"consumer_details.channel_details.connection_name,consumer_details.channel_details.peer_host"
	queueColumns = "name,type,state,messages_ready,messages_unacknowledged,arguments," +
		"message_stats.ack,message_stats.get,message_stats.get_no_ack," + consumerColumns
)

// kombuTag is how Celery's client library names a consumer: a prefix that is not set, and a counter.
var kombuTag = regexp.MustCompile(`^None\d+$`)

// A queue is the API's answer. It leaves out whatever the broker has not gathered.
type queue struct {
	Name, Type, State string
	Ready             *int64     `json:"messages_ready"`
	Unacknowledged    *int64     `json:"messages_unacknowledged"`
	Consumers         []consumer `json:"consumer_details"`
	Stats             object[struct {
		Ack      *int64
		Get      int64
		GetNoAck int64 `json:"get_no_ack"`
	}] `json:"message_stats"`
	Arguments object[struct {
		SingleActive any `json:"x-single-active-consumer"` // as the client declared it
	}]
}

type consumer struct {
	AckRequired bool `json:"ack_required"`
	Active      bool
	Prefetch    int    `json:"prefetch_count"` // 0 is no limit
	Tag         string `json:"consumer_tag"`
	Channel     object[struct {
		Connection string `json:"connection_name"`
		Host       string `json:"peer_host"`
	}] `json:"channel_details"`
}

func (c consumer) isKombu() bool { return kombuTag.MatchString(c.Tag) }

// connection is empty in a channel's first seconds.
func (c consumer) connection() string { return c.Channel.fields.Connection }

func (c consumer) host() string { return c.Channel.fields.Host }

// An object may come as [], which is how Erlang writes an empty one.
type object[T any] struct{ fields T }

func (o *object[T]) UnmarshalJSON(data []byte) error {
	if string(data) == "[]" {
		return nil
	}
	return json.Unmarshal(data, &o.fields)
}

func (q queue) check(name string) error {
	switch {
	case q.Name != name:
		return errNotTheAPI
	case q.Type == "stream":
		return errors.New("it is a stream, whose count includes the messages already read: name a classic or quorum queue")
	case q.Ready == nil || q.Unacknowledged == nil || q.Consumers == nil:
		return errors.New("the broker has no counts for it, as in a queue's first seconds: if this lasts, check that its node is up, " +
			"and that management.disable_stats and management_agent.disable_metrics_collector are false")
	case !slices.Contains([]string{"running", "idle", "flow", "syncing"}, q.State):
		return fmt.Errorf("its state is %.40q, so its counts may be stale: bring its nodes back", q.State)
	}
	return nil
}

func (q queue) connections() map[string]connection {
	connections := map[string]connection{}
	for i, c := range q.Consumers {
		name := cmp.Or(c.connection(), fmt.Sprint("consumer ", i))
		connections[name] = connection{c.host(), connections[name].consumers + 1}
	}
	return connections
}

// isPolled reports whether anyone has taken a message without being a consumer. Such workers cannot be counted.
func (q queue) isPolled() bool {
	return q.Stats.fields.Get+q.Stats.fields.GetNoAck > 0 || *q.Unacknowledged > 0
}

func (q queue) activeConsumers() (active int64) {
	for _, c := range q.Consumers {
		if c.Active {
			active++
		}
	}
	return active
}

func (q queue) autoAcks() bool {
	return slices.ContainsFunc(q.Consumers, func(c consumer) bool { return !c.AckRequired })
}

func (q queue) prefetches() bool {
	return slices.ContainsFunc(q.Consumers, func(c consumer) bool { return c.Prefetch != 1 })
}
