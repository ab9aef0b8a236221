package redissource

import (
	"context"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/scalesignal/scalesignal/core"
)

// perQueue is the layout of queues that one call of a script reads whole, so that their numbers are of one instant.
type perQueue struct {
	script string // see parseReply for what it returns
	reads  []queueRead
}

// queueRead is one queue's call of the script.
type queueRead struct {
	queue  string
	keys   []string
	args   []any
	tally  *streamTally // only for a stream
	served bool         // a worker has named the queue, so it is not misspelt
}

func (r queueRead) call() call {
	args := r.args
	if r.tally != nil {
		args = append(slices.Clip(args), r.tally.position)
	}
	return call{aboutQueue(r.queue), r.keys, args}
}

// newFixedSource returns a source for a fixed set of queues, which the named field of its config gave.
func newFixedSource(client redis.UniversalClient, script, field string, reads []queueRead) (*Source, error) {
	var queues []string
	for _, read := range reads {
		queues = append(queues, read.queue)
	}
	if err := checkQueues(field, queues); err != nil {
		return nil, err
	}
	return newSource(client, perQueue{script, reads})
}

func (p perQueue) read(ctx context.Context, server *server) ([]core.QueueDepth, error) {
	reads := p.reads
	calls := make([]call, len(reads))
	for i, read := range reads {
		calls[i] = read.call()
	}
	replies, err := server.run(ctx, p.script, calls...)
	if err != nil {
		return nil, err
	}

	depths := make([]core.QueueDepth, len(reads))
	for i, reply := range replies {
		parsed, ok := parseReply(reply.Val())
		if !ok {
			return nil, fmt.Errorf("redissource: queue %.100q has the unexpected reply %.100v", reads[i].queue, reply.Val())
		}
		depths[i] = parsed.depth(reads[i].queue)
		if tally := reads[i].tally; tally != nil {
			depths[i].Ended, depths[i].EndedKnown = tally.advance(parsed)
		}
	}
	return depths, nil
}

func (p perQueue) doubts(ctx context.Context, server *server) ([]string, error) {
	return doubtKeys(ctx, server, p.reads)
}
