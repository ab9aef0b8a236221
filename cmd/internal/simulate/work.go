package simulate

import (
	"cmp"
	"slices"
	"time"

	"github.com/scalesignal/scalesignal/core"
)

// completionBatch is how often River writes down the jobs that have ended. Until then, its store counts them as running.
const completionBatch = 250 * time.Millisecond

// A pool is the slots that each worker has for some queues.
type pool struct {
	name     string // of the queue that has it to itself
	slots    int
	queues   []*queue
	pollers  []*lane
	dispatch func()
}

// A lane is one instance's slots of a pool.
type lane struct {
	instance *instance
	pool     *pool
	busy     int
	polling  bool // it is among the pool's pollers
	paused   bool // it has just fetched
}

// An attempt is a job on a worker. One that has ended is used again, to spare the allocations.
type attempt struct {
	job           *job
	lane          *lane
	began         time.Duration
	run           core.Run
	leave, finish func()
}

// makeQueues gives each queue the slots that it has to itself, or the shared ones.
func (s *simulation) makeQueues() {
	newPool := func(name string, slots int) *pool {
		p := &pool{name: name, slots: slots}
		p.dispatch = func() { s.dispatch(p) }
		return p
	}
	shared := newPool("", s.config.Slots())
	for _, name := range s.workload.QueueNames() {
		q := &queue{name: name, pool: shared, target: s.config.target(name)}
		if slots := cmp.Or(s.config.TrueQueueSlots[name], s.config.PerQueue[name].Slots); slots > 0 {
			q.pool = newPool(name, slots)
		}
		if q.pool.queues = append(q.pool.queues, q); len(q.pool.queues) == 1 {
			s.pools = append(s.pools, q.pool)
		}
		s.store.queues = append(s.store.queues, q)
	}
	for _, j := range s.workload.Jobs {
		if j.Scheduled {
			q := s.store.queues[j.Queue]
			q.scheduled = append(q.scheduled, j.Arrival)
		}
	}
}

// poll lets an instance compete for jobs.
func (s *simulation) poll(in *instance) {
	for _, l := range in.lanes {
		if !l.polling && !l.paused {
			l.polling, l.pool.pollers = true, append(l.pool.pollers, l)
		}
		s.dispatch(l.pool)
	}
}

// dispatch gives each claimable job to a random instance with a free slot.
func (s *simulation) dispatch(p *pool) {
	for len(p.pollers) > 0 && s.store.next(p.queues) != nil {
		i := s.random.IntN(len(p.pollers))
		l := p.pollers[i]
		if s.fetch(l) && !l.paused {
			continue
		}
		last := len(p.pollers) - 1
		l.polling, p.pollers[i] = false, p.pollers[last]
		p.pollers = p.pollers[:last]
	}
}

// fetch reports whether the lane took a job. A worker that pauses between fetches takes all that it has room for.
func (s *simulation) fetch(l *lane) bool {
	if !s.claim(l) {
		return false
	}
	if pause := time.Duration(s.config.FetchPauseMillis) * time.Millisecond; pause > 0 {
		for more := true; more; {
			more = s.claim(l)
		}
		l.paused = true
		s.clock.after(pause, func() {
			l.paused = false
			s.poll(l.instance)
		})
	}
	return true
}

func (s *simulation) claim(l *lane) bool {
	in := l.instance
	if !takesJobs(in) || l.busy == l.pool.slots {
		return false
	}
	j := s.store.next(l.pool.queues)
	if j == nil {
		return false
	}
	leave, ok := in.guard.enter()
	if !ok {
		return false
	}
	s.store.claim(j)
	a := s.newAttempt()
	a.job, a.lane, a.began, a.run, a.leave = j, l, s.clock.now(), in.begin(j), leave
	in.attempts = append(in.attempts, a)
	in.tally(j.queue, tally{started: 1})
	l.busy++
	s.addWork(1)
	if s.crashing {
		s.crashSoon(in)
	} else {
		s.clock.afterWork(j.duration, a.finish)
	}
	return true
}

func (s *simulation) newAttempt() *attempt {
	if last := len(s.spare) - 1; last >= 0 {
		a := s.spare[last]
		s.spare = s.spare[:last]
		return a
	}
	a := &attempt{}
	a.finish = func() { s.finish(a) }
	return a
}

func (s *simulation) finish(a *attempt) {
	l, in := a.lane, a.lane.instance
	if in.phase == exited {
		return
	}
	a.run.End(core.OutcomeCompleted)
	a.leave()
	s.complete(in, a.job)
	in.tally(a.job.queue, tally{ended: 1})
	l.busy--
	s.addWork(-1)
	a.job.queue.lengths.add(s.clock.now() - a.began)
	i := slices.Index(in.attempts, a)
	in.attempts, s.spare = slices.Delete(in.attempts, i, i+1), append(s.spare, a)
	if in.phase == stopping && len(in.attempts) == 0 {
		s.exit(in, true)
	} else {
		in.exec.noteIdle()
		s.poll(in)
	}
}

// complete tells the store that a job has ended. A worker that pauses as River's does also batches as it does.
func (s *simulation) complete(in *instance, j *job) {
	if s.config.FetchPauseMillis == 0 {
		s.store.finish(j)
		return
	}
	if in.nextBatch == 0 {
		in.nextBatch = s.clock.now() + s.upTo(completionBatch)
	}
	if late := s.clock.now() - in.nextBatch; late >= 0 {
		in.nextBatch += late.Truncate(completionBatch) + completionBatch
	}
	s.clock.at(in.nextBatch, func() { s.store.finish(j) })
}

// begin counts a job, if the worker embeds a sampler.
func (in *instance) begin(j *job) core.Run {
	if in.process == nil {
		return core.Run{}
	}
	return in.Worker().Begin(core.Job{Kind: "job", Queue: j.queue.name})
}
