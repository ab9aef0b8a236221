package redissource

import (
	"cmp"
	"slices"
	"strings"

	"github.com/scalesignal/scalesignal/source/internal/celery"
)

// convincingReads in a row show that tasks are left waiting, and were not caught on their way to a worker.
const convincingReads = 2

// A celeryPool is the queues of one set of workers, whose heartbeats cannot tell them apart.
type celeryPool struct {
	workers string // a pattern
	queues  []string
	// Of the latest reads in a row, unattended counts those at which tasks waited and none was held. Stalled counts
	// those at which tasks waited, or were due to be restored, and none had been taken lately.
	unattended, stalled int
	// explained has the registered workers whose silence means that they are dead: those that have been heard,
	// and those that were there already when the first was. It is nil until then.
	explained map[string]bool
	// blind says why the latest read could not use heartbeats, and how to fix that.
	blind string
	// countsHeld says that it then took the tasks that workers hold for running ones.
	countsHeld bool
}

func celeryPools(config CeleryConfig) (pools []*celeryPool) {
	if !strings.Contains(config.Workers, "{queue}") {
		return []*celeryPool{{workers: cmp.Or(config.Workers, "*"), queues: config.Queues}}
	}
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
	for _, queue := range config.Queues {
		pools = append(pools, &celeryPool{workers: strings.ReplaceAll(config.Workers, "{queue}", literal.Replace(queue)), queues: []string{queue}})
	}
	return pools
}

// note takes one read's tasks of the pool, the workers that are heard, and the names of those that are registered.
func (p *celeryPool) note(tasks celeryTasks, workers []celery.Worker, registered []string) {
	if p.unattended++; tasks.listed == 0 || tasks.held > 0 {
		p.unattended = 0
	}
	if p.stalled++; tasks.listed+tasks.expired == 0 || tasks.takenLately {
		p.stalled = 0
	}
	if len(workers) == 0 {
		return
	}
	explained := map[string]bool{}
	for _, name := range registered {
		explained[name] = p.explained == nil || p.explained[name]
	}
	for _, worker := range workers {
		explained[worker.Name] = true
	}
	p.explained = explained
}

// suspect returns a registered worker that may be alive though it is not heard, or "". A killed worker stays
// registered. A live one prefetches any task that waits, and with the pool "solo" is silent while it holds one.
func (p *celeryPool) suspect(tasks celeryTasks, registered []string) string {
	i := slices.IndexFunc(registered, func(name string) bool { return tasks.held > 0 || !p.explained[name] })
	if i < 0 || p.unattended >= convincingReads {
		return ""
	}
	return registered[i]
}
