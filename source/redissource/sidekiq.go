package redissource

import (
	"context"
	_ "embed" // for the scripts
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/source/internal/ceiling"
	"github.com/scalesignal/scalesignal/source/internal/due"
	"github.com/scalesignal/scalesignal/source/internal/served"
)

// promotedWithin is how long live processes may take to move due jobs to their queues. Jobs due for less time do not
// mark the count as capped: a busy fleet can have more of them than a read scans, and a constant cap would hide its steady load.
const promotedWithin = 30 * time.Second

// SidekiqConfig configures a source for Sidekiq. The zero value reads every queue.
type SidekiqConfig struct {
	// Queues lists the queues to read, besides those that their workers also serve.
	// The default is all that Sidekiq knows, if they are at most 250.
	Queues []string
	// Namespace is that of the redis-namespace gem, which Sidekiq 6 can use.
	Namespace string
}

var (
	//go:embed sidekiq.lua
	sidekiqScript string
	//go:embed sidekiq_processes.lua
	sidekiqProcessesScript string
	//go:embed sidekiq_due.lua
	sidekiqDueScript string
	//go:embed sidekiq_queue_of.lua
	sidekiqQueueOfScript string
)

// NewSidekiq returns a source that reads the keys of Sidekiq 6 to 8.
//
// Enqueued jobs are queued, and so are scheduled and retried ones that have come due. Running jobs come from each
// process's heartbeat, so they are up to 10 s late, and a killed process's count for a minute more. The ready
// jobs of a queue that Sidekiq Pro or sidekiq-limit_fetch has paused are reported as the state "paused", and add no demand.
// Sidekiq has one count of ended jobs for all queues, so Ended is known only while there is one queue.
// With more, the length of their jobs is worked out from one read to the next, so keep the source.
func NewSidekiq(client redis.UniversalClient, config SidekiqConfig) (*Source, error) {
	if len(config.Queues) > 0 {
		if err := checkNames("SidekiqConfig.Queues", config.Queues); err != nil {
			return nil, err
		}
	}
	layout := &sidekiq{queues: slices.Clone(config.Queues)}
	if config.Namespace != "" {
		layout.prefix = config.Namespace + ":"
	}
	return newSource(client, layout)
}

type sidekiq struct {
	queues  []string
	prefix  string
	fleet   served.Fleet
	lengths sidekiqLengths
}

// sidekiqJobs is the jobs that no process has taken.
type sidekiqJobs struct {
	Queues map[string]struct {
		Ready          int64
		AgeSeconds     float64
		Paused, Capped bool
		Used           bool   // it has had a job
		Limit          string // the most jobs that sidekiq-limit_fetch lets run at once
	}
	// MoreDue says that some due jobs were not looked at, so that their queues are not known.
	MoreDue   bool
	Processed int64  `json:",string"` // of all queues
	OnlyQueue string // empty unless Sidekiq has just one
	Processes luaList[string]
}

func (s *sidekiq) keys(names ...string) []string { return prefixed(s.prefix, names) }

// look reads the queues a second time if the workers turn out to serve more.
func (s *sidekiq) look(ctx context.Context, server *server) (jobs sidekiqJobs, work sidekiqWork, err error) {
	keys := s.keys("queues", "schedule", "retry", "paused", "processes", "stat:processed")
	for range 2 {
		queues := s.fleet.Queues(s.queues)
		replies, err := runJSON[sidekiqJobs](ctx, server, sidekiqQueueOfScript+sidekiqScript, call{"Sidekiq's queues", keys, append([]any{s.prefix}, anys(queues)...)})
		if err != nil {
			return jobs, work, err
		}
		jobs = replies[0]
		if work, err = s.readWork(ctx, server, jobs.Processes, slices.Sorted(maps.Keys(jobs.Queues))); err != nil {
			return jobs, work, err
		}
		if s.fleet.See(work.workers, !work.workersUnknown); slices.Equal(queues, s.fleet.Queues(s.queues)) {
			break
		}
	}
	return jobs, work, nil
}

func (s *sidekiq) readDue(ctx context.Context, server *server) (map[string]due.Counts, error) {
	type sample struct {
		Queue string
		Step  int
		Jobs  int64
	}
	replies, err := runJSON[luaList[sample]](ctx, server, dueScript+sidekiqQueueOfScript+sidekiqDueScript,
		dueCall("Sidekiq's scheduled jobs", s.keys("schedule"), 1), dueCall("Sidekiq's retries", s.keys("retry"), 1))
	if err != nil {
		return nil, err
	}
	byQueue := map[string]due.Counts{}
	for _, sample := range slices.Concat(replies...) {
		counts := byQueue[sample.Queue]
		counts[sample.Step] += sample.Jobs
		byQueue[sample.Queue] = counts
	}
	return byQueue, nil
}

func (s *sidekiq) read(ctx context.Context, server *server) ([]core.QueueDepth, error) {
	jobs, work, err := s.look(ctx, server)
	if err != nil {
		return nil, err
	}
	soon, err := s.readDue(ctx, server)
	if err != nil {
		return nil, err
	}
	s.lengths.note(time.Now(), work.live, jobs.Processed)
	queues := s.fleet.Queues(s.queues)
	if len(queues) == 0 {
		// Sidekiq lists a queue once a job has been pushed to it, and until it is cleared, even while its jobs run.
		queues = slices.Concat(slices.Collect(maps.Keys(jobs.Queues)), slices.Collect(maps.Keys(work.running)), slices.Collect(maps.Keys(soon)), s.fleet.Served())
		slices.Sort(queues)
		queues = slices.Compact(queues)
	}

	depths := make([]core.QueueDepth, len(queues))
	for i, name := range queues {
		depths[i] = jobs.depth(name, work, soon[name])
		if name == jobs.OnlyQueue && len(queues) == 1 {
			depths[i].Ended, depths[i].EndedKnown = jobs.Processed, true
		} else {
			depths[i].JobDuration = s.lengths.of(name)
		}
	}
	s.fleet.Describe(depths)
	// Any live process sorts the due jobs into their queues. With none, those that were not looked at need one.
	if first := slices.IndexFunc(queues, func(name string) bool { return !jobs.Queues[name].Paused }); jobs.MoreDue && len(work.live) == 0 && first >= 0 {
		keepWorker(depths, first)
	}
	return depths, nil
}

func (j sidekiqJobs) depth(name string, work sidekiqWork, soon due.Counts) core.QueueDepth {
	queue := j.Queues[name]
	ready, age := queue.Ready+work.lost[name], time.Duration(queue.AgeSeconds*float64(time.Second))
	depth := core.QueueDepth{Queue: name, Running: work.running[name], RunningUnknown: work.runningUnknown, Other: map[string]int64{"paused": 0}}
	if queue.Paused {
		depth.Other["paused"] = ready
		return depth
	}
	depth.Queued, depth.QueuedCapped, depth.Due = ready, queue.Capped && (len(work.live) == 0 || age > promotedWithin), soon.Jobs()
	if limit, err := strconv.ParseInt(queue.Limit, 10, 64); err == nil {
		ceiling.Apply(&depth, max(limit, depth.Running))
		depth.QueuedCapped = depth.QueuedCapped && depth.Other["blocked"] == 0
	}
	if work.lost[name] == 0 && depth.Queued > 0 {
		depth.OldestQueued = age
	}
	return depth
}

func (s *sidekiq) doubts(ctx context.Context, server *server) ([]string, error) {
	jobs, work, err := s.look(ctx, server)
	if err != nil {
		return nil, err
	}
	doubts, err := doubtReplication(ctx, server, s.prefix+"queues")
	for _, name := range s.queues {
		if !jobs.Queues[name].Used && !s.fleet.HasServed(name) {
			doubts = append(doubts, fmt.Sprintf("Sidekiq has no record of queue %.100q, and no process serves it, so it counts as empty. If it has jobs, check its name.", name))
		}
	}
	if work.workersUnknown || work.runningUnknown {
		doubts = append(doubts, fmt.Sprintf("A process's heartbeat is malformed, or of a Sidekiq newer than %d, so what it does not show is unknown. "+
			"Use a scalesignal that knows that version.", newestSidekiq))
	}
	if len(s.queues) == 0 {
		doubts = append(doubts, s.fleet.Doubts(slices.Sorted(maps.Keys(jobs.Queues)))...)
	}
	return doubts, err
}
