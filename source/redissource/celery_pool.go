package redissource

import (
	"cmp"
	"slices"
	"strings"

	"github.com/scalesignal/scalesignal/source/internal/celery"
)

// convincingReads is how many reads in a row must find tasks waiting, since one may catch them on their way to a worker.
const convincingReads = 2

// A celeryPool is the queues of one set of workers, whose heartbeats cannot tell them apart.
type celeryPool struct {
	workers string // a pattern
	queues  []string
	// These count consecutive reads. Unattended: tasks waited, and no worker held one. Stalled: tasks waited or were
	// past their visibility timeout, and no worker had taken one lately.
	unattended, stalled int
	// explained has the registered workers whose silence means that they are dead: those that have sent a heartbeat,
	// and those that were already registered at the first heartbeat. It is nil until then.
	explained map[string]bool
	// blind says why the latest read could not use heartbeats, and how to fix that.
	blind string
	// countsHeld says that the read fell back to counting unacknowledged tasks as running.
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

// note updates the pool from one read: its tasks, the workers that send heartbeats, and the names registered in the broker.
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
