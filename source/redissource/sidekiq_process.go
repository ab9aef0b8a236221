package redissource

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/scalesignal/scalesignal/source/internal/served"
)

const (
	// maxProcessBatch is the most processes that one call of the script reads. It reads fewer if they have many jobs.
	maxProcessBatch = 100
	newestSidekiq   = 8
)

// A sidekiqProcess is a process's latest heartbeat. Its fields are text, so that an odd one fails no read.
type sidekiqProcess struct {
	Alive, Quiet                  bool
	Info, Concurrency, Busy, Beat string
	Jobs                          luaList[sidekiqJob]
	Lost                          map[string]int64 // by queue, if it is dead
}

// A sidekiqJob is running. It started at a whole Unix second.
type sidekiqJob struct{ Queue, Thread, At string }

// sidekiqWork sums up the processes' heartbeats.
type sidekiqWork struct {
	live          map[string]sidekiqProcess // by name
	running, lost map[string]int64          // by queue
	workers       []served.Worker
	// Some record is malformed or of a newer version, so that workers or running jobs may be missing.
	workersUnknown, runningUnknown bool
}

// readWork gives each batch of processes its own round trip, so that Redis serves others in between.
func (s *sidekiq) readWork(ctx context.Context, server *server, names, queues []string) (sidekiqWork, error) {
	work := sidekiqWork{live: map[string]sidekiqProcess{}, running: map[string]int64{}, lost: map[string]int64{}}
	for len(names) > 0 {
		keys := s.keys(names[:min(len(names), maxProcessBatch)]...)
		replies, err := runJSON[[]sidekiqProcess](ctx, server, sidekiqQueueOfScript+sidekiqProcessesScript,
			call{"Sidekiq's processes", keys, append([]any{s.prefix}, anys(queues)...)})
		if err != nil {
			return sidekiqWork{}, err
		}
		for i, process := range replies[0] {
			work.add(names[i], process)
		}
		names = names[len(replies[0]):]
	}
	return work, nil
}

func (w *sidekiqWork) add(name string, process sidekiqProcess) {
	for queue, jobs := range process.Lost {
		w.lost[queue] += jobs
	}
	if !process.Alive {
		return
	}
	w.live[name] = process
	for _, job := range process.Jobs {
		if job.Queue == "" {
			w.runningUnknown = true
		} else {
			w.running[job.Queue]++
		}
	}
	worker, understood := process.worker()
	if !understood { // it may keep its jobs elsewhere, too
		w.workersUnknown, w.runningUnknown = true, w.runningUnknown || process.Busy != strconv.Itoa(len(process.Jobs))
	}
	if !process.Quiet {
		w.workers = append(w.workers, worker)
	}
}

// worker returns a pool for each capsule, which is a group of threads with queues of its own. Sidekiq lists them from 8.0.9.
func (p sidekiqProcess) worker() (worker served.Worker, understood bool) {
	var info struct {
		Version     string
		Concurrency int64 // a field of the process's own from 8.1.2
		Queues      []string
		Capsules    map[string]struct {
			Concurrency int64
			Weights     map[string]any
		}
	}
	err := json.Unmarshal([]byte(p.Info), &info)
	major, _, _ := strings.Cut(info.Version, ".")
	if version, _ := strconv.Atoi(major); err != nil || version > newestSidekiq || len(info.Queues) == 0 {
		return nil, false
	}
	for _, capsule := range info.Capsules {
		if len(capsule.Weights) > 0 {
			worker = append(worker, served.Pool{Queues: slices.Collect(maps.Keys(capsule.Weights)), Slots: capsule.Concurrency})
		}
	}
	if len(worker) == 0 {
		threads, _ := strconv.ParseInt(p.Concurrency, 10, 32) // 0 is unknown
		worker = served.Worker{{Queues: info.Queues, Slots: cmp.Or(info.Concurrency, threads)}}
	}
	return worker, true
}
