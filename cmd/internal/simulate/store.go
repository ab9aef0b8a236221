package simulate

import "time"

type job struct {
	queue           *queue
	duration, ready time.Duration
	waited          time.Duration // over all its attempts
}

// A store holds the shared queues. Samplers read it only while the simulation waits for them.
type store struct {
	Store
	clock  *clock
	pickup time.Duration
	queues []*queue
	// stuckSince is the time of a job in the first queue that is counted but cannot be claimed.
	stuckSince *time.Duration
	// unreadable fails the samplers' reads. Workers still claim, which is the case where scaling in hurts.
	unreadable bool
	// unserved is the jobs of a further queue, which no worker takes from.
	unserved int
}

type queue struct {
	name string
	pool *pool
	// Jobs that were interrupted go before new ones.
	retries, fresh []*job
	running, ended int
	target         time.Duration
	// scheduled has the arrivals that the store knows of beforehand, in order.
	scheduled []time.Duration
	lengths   recentLengths
}

// recentLengths is for the mean of the jobs that ended lately: the last hundred.
type recentLengths struct {
	last  [100]time.Duration
	added int
}

func (r *recentLengths) add(length time.Duration) {
	r.last[r.added%len(r.last)] = length
	r.added++
}

func (r *recentLengths) mean() (sum time.Duration) {
	for _, length := range r.last {
		sum += length
	}
	return sum / time.Duration(min(max(r.added, 1), len(r.last)))
}

func (q *queue) queued() int { return len(q.retries) + len(q.fresh) }

func (s *store) queued() (jobs int) {
	for _, q := range s.queues {
		jobs += q.queued()
	}
	return jobs
}

// next returns the job that has been claimable for longest in these queues, or nil.
func (s *store) next(queues []*queue) (next *job) {
	for _, q := range queues {
		if len(q.retries) > 0 {
			return q.retries[0]
		}
		if len(q.fresh) > 0 && s.clock.now() >= q.fresh[0].ready+s.pickup && (next == nil || q.fresh[0].ready < next.ready) {
			next = q.fresh[0]
		}
	}
	return next
}

// claim takes the job that next returned.
func (s *store) claim(j *job) {
	if q := j.queue; len(q.retries) > 0 {
		q.retries = q.retries[1:]
	} else {
		q.fresh = q.fresh[1:]
	}
	j.queue.running++
	j.waited += s.clock.now() - j.ready
}

func (s *store) finish(j *job) {
	j.queue.running--
	j.queue.ended++
}

// giveBack counts no ended job, as River's count misses an attempt that is to be retried.
func (s *store) giveBack(j *job) {
	j.queue.running--
	j.ready = s.clock.now()
	j.queue.retries = append(j.queue.retries, j)
}

func (s *store) oldest(queues ...*queue) (age time.Duration) {
	for _, q := range queues {
		for _, line := range [][]*job{q.retries, q.fresh} {
			if len(line) > 0 {
				age = max(age, s.clock.now()-line[0].ready, 1) // 0 would mean unknown
			}
		}
	}
	return age
}
