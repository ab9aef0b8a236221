package redissource

import (
	"slices"

	"github.com/scalesignal/scalesignal/core"
)

// keepWorker reports one queued job in depths[i] if a partial read found none. Otherwise the fleet could
// scale to zero, and the jobs that were not read would never run.
func keepWorker(depths []core.QueueDepth, i int) {
	if !slices.ContainsFunc(depths, func(d core.QueueDepth) bool { return d.Queued+d.Running > 0 }) {
		depths[i].Queued = 1
	}
}
