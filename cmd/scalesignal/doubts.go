package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/scalesignal/scalesignal/core"
)

// A listingStore keeps its last good answer, which says more than a snapshot does. It finds what may be wrong
// with a set-up, for check, run and status alike.
type listingStore struct {
	*store
	queues []string // the fleet's, or none for all
	last   atomic.Pointer[listing]

	mu       sync.Mutex // keeps a source's reads and its doubts apart
	unlisted []string   // the queues that the settings name and no read has had
}

type listing struct {
	depths []core.QueueDepth
	// blind says that running jobs are unknown even in the queues that are not listed.
	blind  bool
	doubts []string // of which queues are the fleet's
}

func newListingStore(s *store, config core.Config) *listingStore {
	l := &listingStore{store: s, queues: config.Queues, unlisted: slices.Clone(config.Queues)}
	if len(config.Queues) == 0 && config.Sizing != nil {
		l.unlisted = slices.Sorted(maps.Keys(config.Sizing.PerQueue))
	}
	l.last.Store(&listing{})
	return l
}

func (s *listingStore) Depth(ctx context.Context) ([]core.QueueDepth, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	depths, err := s.store.Depth(ctx)
	if err != nil {
		return nil, err
	}
	own, queues := listing{blind: s.RunningUnknown(), doubts: doubtQueues(s.kind, s.queues, depths)}, fleetQueues(s.queues, depths)
	for _, depth := range depths {
		if len(s.queues) == 0 || slices.Contains(queues, depth.Queue) {
			depth.RunningUnknown = depth.RunningUnknown || own.blind
			own.depths = append(own.depths, depth)
			s.unlisted = slices.DeleteFunc(s.unlisted, func(queue string) bool { return queue == depth.Queue })
		}
	}
	s.last.Store(&own)
	return depths, nil
}

// listed has the fleet's own queues. They are shared, and must not be changed.
func (s *listingStore) listed() []core.QueueDepth { return s.last.Load().depths }

// findDoubts must follow a good read. It points out a misspelt queue, which would otherwise read as empty for good.
func (s *listingStore) findDoubts(ctx context.Context, timeout time.Duration) (doubts []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, queue := range s.unlisted {
		doubts = append(doubts, fmt.Sprintf("The store does not list queue %q, so it counts as empty. If it has jobs, check its name.", queue))
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return slices.Concat(doubts, s.last.Load().doubts, s.doubts(ctx))
}

// checkCountsRunning says why the last read can give no size.
func (s *listingStore) checkCountsRunning() error {
	last, where := s.last.Load(), "any queue"
	if !last.blind {
		i := slices.IndexFunc(last.depths, func(d core.QueueDepth) bool { return d.RunningUnknown })
		if i < 0 {
			return nil
		}
		where = fmt.Sprintf("queue %.100q", last.depths[i].Queue)
	}
	return fmt.Errorf("a wait target needs a count of running jobs, and %s gave none for %s: %s, or unset %s",
		s.store, where, cmp.Or(s.kind.toCountRunning, "use a source that counts them"), targetWaitSetting)
}
