package rabbitsource

import (
	"cmp"
	"maps"
	"slices"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/source/internal/ceiling"
)

// A pool is queues that compete for the slots of some connections. A connection stands for a worker process.
type pool struct {
	queues      []queue
	connections map[string]connection // by name
}

type connection struct {
	host string
	// consumers is the connection's greatest number of consumers on one queue. Consumers of different queues share slots.
	consumers int64
}

// poolsOf joins the queues that have a connection in common, and those that have none at all.
func poolsOf(queues []queue) (pools []pool) {
	for _, q := range queues {
		joined := pool{[]queue{q}, q.connections()}
		pools = slices.DeleteFunc(pools, func(p pool) bool {
			if !p.overlaps(joined) {
				return false
			}
			joined.queues = append(joined.queues, p.queues...)
			for name, c := range p.connections {
				c.consumers = max(c.consumers, joined.connections[name].consumers)
				joined.connections[name] = c
			}
			return true
		})
		slices.SortFunc(joined.queues, func(a, b queue) int { return cmp.Compare(a.Name, b.Name) })
		pools = append(pools, joined)
	}
	return pools
}

func (p pool) overlaps(other pool) bool {
	for name := range maps.Keys(p.connections) {
		if _, shared := other.connections[name]; shared {
			return true
		}
	}
	return len(p.connections)+len(other.connections) == 0
}

func (p pool) name() string { return p.queues[0].Name }

// depths has what is known of each queue without counting its jobs.
func (p pool) depths() []core.QueueDepth {
	depths := make([]core.QueueDepth, len(p.queues))
	for i, q := range p.queues {
		depths[i] = core.QueueDepth{Queue: q.Name, Workers: int64(len(q.connections())), WorkersKnown: len(q.Consumers) > 0 || !q.isPolled()}
	}
	return depths
}

// plainDepths counts unacknowledged messages as running jobs, up to the number of slots.
func (p pool) plainDepths(consumerSlots int64, acksEarly bool) []core.QueueDepth {
	var slots, claimed int64
	for _, c := range p.connections {
		slots += c.consumers * consumerSlots
	}
	depths := p.depths()
	for i, q := range p.queues {
		depth := &depths[i]
		depth.Running, depth.RunningUnknown, depth.Slots = *q.Unacknowledged, acksEarly || q.autoAcks(), slots
		switch {
		case acksEarly:
			depth.Running = 0
		case consumerSlots > 0:
			depth.Running = min(depth.Running, consumerSlots*q.activeConsumers())
		}
		claimed += depth.Running
	}
	for i, q := range p.queues {
		depth := &depths[i]
		if claims := depth.Running; consumerSlots > 0 && claimed > slots { // each queue gets its share
			depth.Running = claims * slots / claimed
			slots, claimed = slots-depth.Running, claimed-claims
		}
		depth.Queued = *q.Ready + *q.Unacknowledged - depth.Running
		if q.Arguments.fields.SingleActive == true { // a second worker would get nothing
			ceiling.Apply(depth, cmp.Or(consumerSlots, depth.Running, 1))
			depth.Slots = 0
		}
		if acks := q.Stats.fields.Ack; acks != nil && !depth.RunningUnknown {
			depth.Ended, depth.EndedKnown = *acks, true
		}
	}
	return depths
}
