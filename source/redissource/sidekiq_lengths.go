package redissource

import (
	"strconv"
	"time"

	"github.com/scalesignal/scalesignal/source/internal/length"
)

const (
	// longestBeatGap is the most seconds between a process's heartbeats. Jobs that end in a longer gap are not timed.
	longestBeatGap = 120
	// shortestJob is a floor on lengths estimated from ages, which Sidekiq gives only in whole seconds.
	shortestJob = 0.2
)

// sidekiqLengths works out the length of each queue's jobs. Sidekiq counts ended jobs only for all queues together,
// but a heartbeat lists the running ones. A job that is in one heartbeat and not in the next has ended. The rest
// of Sidekiq's count is jobs too short to be listed, and goes to the queues whose listed jobs were short.
// Times are in seconds, by each process's own clock.
type sidekiqLengths struct {
	processes map[string]sidekiqBeat
	processed int64
	notedAt   time.Time
	// unlisted is the ended jobs not yet attributed to a queue. It is negative while Sidekiq's counter lags the heartbeats.
	unlisted float64
	queues   map[string]*sidekiqLength
}

type sidekiqBeat struct {
	at    float64
	since map[sidekiqJob]float64 // from when each job's time counts
}

type sidekiqLength struct {
	mean length.Mean
	// brief estimates how many of this queue's jobs ran between heartbeats. Unlisted jobs are shared out in proportion to it.
	brief float64
	// age is the mean age of jobs seen in only one heartbeat. gap is the time from the latest such heartbeat to the next.
	age length.Mean
	gap float64
}

func (l *sidekiqLengths) note(now time.Time, live map[string]sidekiqProcess, processed int64) {
	if l.queues == nil {
		l.queues, l.processed = map[string]*sidekiqLength{}, processed
	}
	l.unlisted, l.processed = l.unlisted/2+float64(max(processed-l.processed, 0)), processed
	for _, queue := range l.queues {
		queue.brief /= 2
		queue.mean.Age(now.Sub(l.notedAt))
		queue.age.Age(now.Sub(l.notedAt))
	}
	l.notedAt = now
	beats := make(map[string]sidekiqBeat, len(live))
	for name, process := range live {
		if at, err := strconv.ParseFloat(process.Beat, 64); err == nil {
			beats[name] = l.follow(l.processes[name], at, process.Jobs)
		}
	}
	l.processes = beats

	var brief float64
	for _, queue := range l.queues {
		brief += queue.brief
	}
	if l.unlisted > 0 && brief > 0 {
		for _, queue := range l.queues {
			queue.mean.Add(0, l.unlisted*queue.brief/brief)
		}
	}
	l.unlisted = min(l.unlisted, 0)
}

// follow records the jobs that a process has ended since its last heartbeat. Each heartbeat that listed a job adds one gap to its length.
func (l *sidekiqLengths) follow(last sidekiqBeat, at float64, jobs []sidekiqJob) sidekiqBeat {
	if at == last.at {
		return last
	}
	beat, gap := sidekiqBeat{at, make(map[sidekiqJob]float64, len(jobs))}, at-last.at
	for _, job := range jobs {
		since, listed := last.since[job]
		if beat.since[job] = since; !listed {
			beat.since[job] = at
		}
	}
	for job, since := range last.since {
		started, err := strconv.ParseFloat(job.At, 64)
		if _, runs := beat.since[job]; runs || err != nil || !(gap > 0 && gap <= longestBeatGap) {
			continue
		}
		if l.queues[job.Queue] == nil {
			l.queues[job.Queue] = &sidekiqLength{}
		}
		queue, age := l.queues[job.Queue], max(since-started, 0)
		queue.mean.Add(at-since+max(age-gap, 0), 1) // it may have started before the first read
		if l.unlisted--; since == last.at && age <= gap {
			queue.age.Add(age, 1)
			queue.gap = gap
			queue.brief += max(gap/max(queue.lengthByAge(), shortestJob)-1, 0)
		}
	}
	return beat
}

// lengthByAge estimates a job's length as twice its age: on average a heartbeat sees it halfway through, and its start is rounded down by half a second.
func (q *sidekiqLength) lengthByAge() float64 { return 2 * (q.age.Value().Seconds() - 0.5) }

// of returns a queue's mean job length, or 0 until a job that was in a heartbeat has ended.
func (l *sidekiqLengths) of(name string) time.Duration {
	queue := l.queues[name]
	if queue == nil {
		return 0
	}
	// Some of the unlisted jobs may be another queue's, whose jobs no heartbeat has caught.
	least := min(queue.lengthByAge()-1, queue.gap)
	return max(queue.mean.Value(), time.Duration(least*float64(time.Second)))
}
