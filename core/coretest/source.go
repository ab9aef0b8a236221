package coretest

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/scalesignal/scalesignal/core"
)

// A Source is a [core.Source] that answers what it was told to. The zero value has no queues.
// It is safe for concurrent use, and several samplers may share it.
type Source struct {
	mu     sync.Mutex
	depths []core.QueueDepth
	err    error
	reads  int
}

// Set replaces the queues. It does not end a failure.
func (s *Source) Set(depths ...core.QueueDepth) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.depths = cloneDepths(depths)
}

// Fail makes every read return err, until it is called with nil.
func (s *Source) Fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = err
}

// Reads counts the calls of Depth, failed ones included.
func (s *Source) Reads() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.reads
}

// Depth implements [core.Source].
func (s *Source) Depth(ctx context.Context) ([]core.QueueDepth, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reads++
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if s.err != nil {
		return nil, s.err
	}
	return cloneDepths(s.depths), nil
}

func cloneDepths(depths []core.QueueDepth) []core.QueueDepth {
	depths = slices.Clone(depths)
	for i := range depths {
		depths[i].Other = maps.Clone(depths[i].Other)
		depths[i].ServedWith, depths[i].Due = slices.Clone(depths[i].ServedWith), slices.Clone(depths[i].Due)
	}
	return depths
}
