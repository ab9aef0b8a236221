package redissource

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/source/internal/celery"
)

// CeleryConfig configures a source for Celery with Redis as its broker.
type CeleryConfig struct {
	// Queues lists every queue that the fleet's workers serve. The default is Celery's, "celery".
	Queues []string
	// Workers says whose heartbeats are this fleet's, as a [path.Match] pattern for node names, such as "mail@*".
	// The default is every worker of the database, so set it if other fleets share that.
	//
	// A heartbeat does not name queues, so a worker's tasks are reported under the first of Queues that it may serve.
	// Where each queue has workers of its own, named for it, use "{queue}@*".
	Workers string
	// AcksLate declares that every task of these queues has acks_late. A running task then stays in Redis, so it
	// can be counted without heartbeats, and is never taken for a prefetched one.
	AcksLate bool

	// VisibilityTimeout, KeyPrefix and Separator are visibility_timeout, global_keyprefix and sep of Celery's
	// broker_transport_options, and have the same defaults.
	VisibilityTimeout    time.Duration
	KeyPrefix, Separator string
}

// NewCelery returns a source that reads the keys of Celery 5, and listens to its workers.
//
// Tasks in a queue's lists, of any priority, and those that workers have prefetched are queued once their ETA has
// passed. Messages carry no time of sending, so ages are unknown.
//
// Running and ended tasks come from heartbeats, which workers publish every 2 s. So keep the source: its first read
// listens for 3 s, if its deadline allows. Running is unknown while there are signs of a worker that cannot be heard.
// It falls back to the tasks that workers hold, prefetched ones included, with AcksLate, or if tasks wait and none has
// been taken for five minutes, since the fleet may be at zero. The source stops listening when the client is closed,
// or after five minutes without a read.
func NewCelery(client redis.UniversalClient, config CeleryConfig) (*Source, error) {
	if len(config.Queues) == 0 {
		config.Queues = []string{"celery"}
	}
	if err := checkNames("CeleryConfig.Queues", config.Queues); err != nil {
		return nil, err
	}
	if _, err := path.Match(config.Workers, ""); err != nil {
		return nil, fmt.Errorf(`redissource: CeleryConfig.Workers is %.100q: use a pattern for node names, as in "mail@*"`, config.Workers)
	}
	if config.VisibilityTimeout != 0 && config.VisibilityTimeout < time.Second {
		return nil, fmt.Errorf("redissource: CeleryConfig.VisibilityTimeout is %s: use 1s or more, or 0 for an hour", config.VisibilityTimeout)
	}
	config.Queues = slices.Clone(config.Queues)
	config.VisibilityTimeout = cmp.Or(config.VisibilityTimeout, time.Hour)
	config.Separator = cmp.Or(config.Separator, "\x06\x16")
	return newSource(client, &celeryLayout{config: config, broker: celeryBroker{config: config}, pools: celeryPools(config)})
}

// strangerMemory is how long to remember that workers held a task of a queue outside the config, so that heartbeats
// may include other work. It is long because such tasks are seen only while that queue has a backlog.
const strangerMemory = time.Hour

type celeryLayout struct {
	config   CeleryConfig
	broker   celeryBroker
	listener celery.Listener
	pools    []*celeryPool

	stranger   string // a queue that workers serve, and that is not in the config
	strangerAt time.Time
}

// poolOf returns the pattern of the first pool that a worker may belong to, or "".
func (c *celeryLayout) poolOf(worker string) string {
	for _, pool := range c.pools {
		if matches, _ := path.Match(pool.workers, worker); matches {
			return pool.workers
		}
	}
	return ""
}

func (c *celeryLayout) read(ctx context.Context, server *server) ([]core.QueueDepth, error) {
	listenErr := c.listener.Prepare(ctx, func(ctx context.Context) (celery.Subscription, error) {
		return subscribeToCelery(ctx, server.client, c.config.KeyPrefix)
	})
	state, err := c.broker.read(ctx, server)
	if err != nil {
		return nil, err
	}
	if listenErr != nil && (!c.config.AcksLate || !isDenied(listenErr)) {
		return nil, fmt.Errorf("redissource: %w", listenErr)
	}
	if c.config.Workers == "" && state.stranger != "" {
		c.stranger, c.strangerAt = state.stranger, time.Now()
	}

	report := c.listener.Report(c.poolOf)
	if listenErr != nil {
		report.Deaf += ". This user needs the rules " + celeryACL
	}
	var depths []core.QueueDepth
	for _, pool := range c.pools {
		depths = append(depths, c.readPool(pool, state, report)...)
	}
	if state.moreHeld {
		keepWorker(depths, 0)
	}
	return depths, nil
}

func (c *celeryLayout) readPool(pool *celeryPool, state celeryState, report celery.Report) []core.QueueDepth {
	depths := make([]core.QueueDepth, len(pool.queues))
	var all celeryTasks
	for i, queue := range pool.queues {
		tasks := state.queues[queue]
		depths[i] = core.QueueDepth{Queue: queue, Queued: tasks.listed + tasks.held, Due: tasks.due.Jobs()}
		all.add(tasks)
	}
	heard := report.Pools[pool.workers]
	workers := slices.Concat(heard.Live, c.paused(heard.Silent, state.subscribed, len(report.Heard) > 0))
	state.registered = slices.DeleteFunc(slices.Clone(state.registered), func(name string) bool { return c.poolOf(name) != pool.workers })
	pool.note(all, workers, state.registered)

	switch {
	case report.Deaf != "":
		pool.blind = report.Deaf
	case len(workers) == 0:
		pool.blind = c.whyNotZero(pool, all, state)
	case time.Since(c.strangerAt) < strangerMemory:
		pool.blind = fmt.Sprintf("workers also serve queue %.100q, and heartbeats name no queue. List that queue too, or give a pattern for this fleet's workers", c.stranger)
	default:
		pool.blind = heard.Misheard
	}
	if pool.blind != "" {
		// A stalled pool may have no workers, and needs a count to scale up from zero. If it does have workers without
		// heartbeats, their prefetch is full, so counting held tasks as running does not undercount.
		pool.countsHeld = c.config.AcksLate || pool.stalled >= convincingReads && len(workers) == 0 && report.Deaf == ""
		for i, queue := range pool.queues {
			if depths[i].RunningUnknown = !pool.countsHeld || state.moreHeld; !depths[i].RunningUnknown {
				claimed := state.queues[queue].held - state.queues[queue].expired
				depths[i].Queued, depths[i].Running = depths[i].Queued-claimed, claimed
			}
		}
		return depths
	}

	active := celery.Active(workers)
	acksLate := c.config.AcksLate || celery.HoldsOnlyRunning(all.listed, all.held, active)
	for i, queue := range pool.queues {
		depth := &depths[i]
		if acksLate {
			depth.Running = min(active, state.queues[queue].held)
			depth.Queued, active = depth.Queued-depth.Running, active-depth.Running
		}
		depth.Workers, depth.WorkersKnown = int64(len(workers)), true
		if len(depths) > 1 {
			depth.JobDuration = heard.TaskLength
		}
		if len(c.pools) > 1 {
			depth.Pool = queue
		}
	}
	depths[0].Running += active
	// Ended and Running must count the same tasks.
	if !c.config.AcksLate || len(depths) == 1 {
		depths[0].Ended, depths[0].EndedKnown = heard.Ended, true
	}
	return depths
}

// paused returns the silent workers whose tasks may still run, as when only the main process is held up. Redis shows
// that some worker is connected, but not which. So while others send heartbeats, a silent one counts only for stalledAfter.
func (c *celeryLayout) paused(silent []celery.Worker, connected, othersHeard bool) (workers []celery.Worker) {
	for _, worker := range silent {
		switch {
		case worker.Active == 0:
		case connected && (!othersHeard || time.Since(worker.HeardAt) < stalledAfter):
			workers = append(workers, worker)
		default:
			c.listener.Bury(worker.Name)
		}
	}
	return workers
}

// whyNotZero returns evidence that a pool with no heartbeats has workers anyway, or "" if it can be taken to have none.
// Workers can be run without heartbeats, so silence alone is no proof.
func (c *celeryLayout) whyNotZero(pool *celeryPool, tasks celeryTasks, state celeryState) string {
	const fix = "Start workers without --without-heartbeat, --heartbeat-interval or --pool solo, check the pattern for their names, or declare acks_late"
	if tasks.justTaken {
		return "a worker has just taken a task, but none is heard. " + fix
	}
	if suspect := pool.suspect(tasks, state.registered); suspect != "" && state.subscribed {
		return fmt.Sprintf("worker %.100q is registered, but not heard. %s. If it is dead, remove it from the set %s",
			suspect, fix, c.config.KeyPrefix+celeryRegistry)
	}
	return ""
}
