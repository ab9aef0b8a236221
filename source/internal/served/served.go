// Package served works out which queues a store's workers serve together.
package served

import "slices"

// With takes the queues of each live worker process. It returns, for each queue that has a worker,
// the other queues that all of its workers serve, sorted: the ServedWith of a core.QueueDepth.
func With(workers [][]string) map[string][]string {
	common := map[string][]string{}
	for _, queues := range distinct(workers) {
		for _, queue := range queues {
			others, seen := common[queue]
			if !seen {
				others = slices.Clone(queues)
			}
			common[queue] = slices.DeleteFunc(others, func(other string) bool {
				_, serves := slices.BinarySearch(queues, other)
				return other == queue || !serves
			})
		}
	}
	return common
}

// distinct returns each set of queues once, sorted. A fleet has many workers and few such sets.
func distinct(workers [][]string) [][]string {
	sets := make([][]string, len(workers))
	for i, queues := range workers {
		sets[i] = slices.Compact(slices.Sorted(slices.Values(queues)))
	}
	slices.SortFunc(sets, slices.Compare)
	return slices.CompactFunc(sets, slices.Equal)
}
