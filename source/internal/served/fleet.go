package served

import (
	"fmt"
	"maps"
	"slices"

	"github.com/scalesignal/scalesignal/core"
)

// A Worker is a live process that takes jobs. Most have one pool.
type Worker []Pool

// A Pool is slots of one process, and the queues that compete for them. Zero slots means unknown.
type Pool struct {
	Queues []string
	Slots  int64
}

// A Fleet is what a store has said of its workers. It remembers which queues they serve together, and which share
// slots, for the time when none is running. Its zero value knows nothing.
type Fleet struct {
	workers []Worker
	known   bool
	with    map[string][]string
	pools   map[string]string // the first of the queues that each shares slots with
}

// See records the workers of one read. Known is false if that list may be incomplete.
func (f *Fleet) See(workers []Worker, known bool) {
	if f.workers, f.known = workers, known; !known {
		return
	}
	if f.with == nil {
		f.with, f.pools = map[string][]string{}, map[string]string{}
	}
	var byWorker, byPool [][]string
	for _, worker := range workers {
		var queues []string
		for _, pool := range worker {
			queues, byPool = append(queues, pool.Queues...), append(byPool, pool.Queues)
		}
		byWorker = append(byWorker, queues)
	}
	maps.Copy(f.with, With(byWorker))
	maps.Copy(f.pools, firstSharing(distinct(byPool)))
}

// firstSharing maps each queue to its pool's name. Sets that share a queue, directly or through other sets, form one pool.
func firstSharing(sets [][]string) map[string]string {
	first := map[string]string{}
	for changed := true; changed; {
		changed = false
		for _, set := range sets {
			for _, queue := range set {
				for _, other := range []string{set[0], first[set[0]], first[queue]} {
					if other != "" && (first[queue] == "" || other < first[queue]) {
						first[queue], changed = other, true
					}
				}
				if first[queue] < first[set[0]] {
					first[set[0]], changed = first[queue], true
				}
			}
		}
	}
	return first
}

// Queues returns the named queues, and after them those that their workers also serve.
func (f *Fleet) Queues(named []string) []string {
	queues := slices.Clone(named)
	for _, queue := range named {
		for _, other := range f.with[queue] {
			if !slices.Contains(queues, other) {
				queues = append(queues, other)
			}
		}
	}
	return queues
}

// Served returns every queue of which a worker has been seen.
func (f *Fleet) Served() []string { return slices.Collect(maps.Keys(f.pools)) }

// HasServed reports whether a worker of the queue has ever been seen.
func (f *Fleet) HasServed(queue string) bool { return f.pools[queue] != "" }

// Doubts warns if two queues have no worker in common, which suggests two fleets. It is for a source that reads all of a store's queues.
func (f *Fleet) Doubts(queues []string) []string {
	var sets [][]string
	for _, worker := range f.workers {
		var set []string
		for _, pool := range worker {
			set = append(set, pool.Queues...)
		}
		sets = append(sets, set)
	}
	first := firstSharing(distinct(sets))
	queues = slices.DeleteFunc(slices.Clone(queues), func(queue string) bool { return first[queue] == "" })
	i := slices.IndexFunc(queues, func(queue string) bool { return first[queue] != first[queues[0]] })
	if i < 0 {
		return nil
	}
	return []string{fmt.Sprintf("Queues %.100q and %.100q have no worker in common, yet both count as this fleet's. If one is another's, name this fleet's queues.",
		queues[0], queues[i])}
}

// Describe fills in what is known of each queue's workers. Pools are named only where the queues have several.
func (f *Fleet) Describe(depths []core.QueueDepth) {
	byQueue, pools := map[string]*core.QueueDepth{}, map[string]bool{}
	for i := range depths {
		depth := &depths[i]
		depth.WorkersKnown, depth.ServedWith, byQueue[depth.Queue] = f.known, nil, depth
		depth.ServedWith = append(depth.ServedWith, f.with[depth.Queue]...)
		if pool := f.pools[depth.Queue]; pool != "" {
			pools[pool] = true
		}
	}
	if f.known {
		f.count(byQueue)
	}
	if len(pools) > 1 {
		for queue, depth := range byQueue {
			depth.Pool = f.pools[queue]
		}
	}
}

func (f *Fleet) count(depths map[string]*core.QueueDepth) {
	unknownSlots := map[*core.QueueDepth]bool{}
	for _, worker := range f.workers {
		counted := map[*core.QueueDepth]bool{nil: true}
		for _, pool := range worker {
			for _, queue := range slices.Compact(slices.Sorted(slices.Values(pool.Queues))) {
				depth := depths[queue]
				if !counted[depth] {
					depth.Workers, counted[depth] = depth.Workers+1, true
				}
				if depth != nil {
					depth.Slots, unknownSlots[depth] = depth.Slots+max(pool.Slots, 0), unknownSlots[depth] || pool.Slots <= 0
				}
			}
		}
	}
	for depth, unknown := range unknownSlots {
		if unknown {
			depth.Slots = 0
		}
	}
}
