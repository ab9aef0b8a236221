package sizer

const (
	// servedPatience is how long a queue that was once served must be passed over, to be called unserved.
	servedPatience = 60
	// A try lasts until instances must have come: for tryLeads start-ups, and minTry at least.
	tryLeads, minTry = 4, 600
	// retryAfter is how long an unserved queue lets a fleet sleep. A deployment may have given it a worker since.
	retryAfter = 3600
	// A queue's jobs are unclaimable if their count stands still for stuckReads while stuckStarts others go past them.
	stuckReads, stuckStarts = 3, 10
)

// service follows whether any worker takes a queue's jobs.
type service struct {
	ever, unserved bool
	// neglectedFor is how long jobs have waited with none running or starting.
	// For passedOverFor of that, a worker had room for them.
	neglectedFor, passedOverFor float64
	// tried says that no worker showed itself at all, so the fleet may be broken and the queue fine.
	tried    bool
	judgedAt float64
}

// note reports whether the queue is unserved. Room says that live workers could have taken its jobs, had they wanted
// them. Expected says that instances were asked for, and that no job runs in any queue.
func (s *service) note(at, interval, lead float64, q queueEstimate, room, expected bool) bool {
	if q.running > 0 || q.started > 0 || q.queued == 0 {
		*s = service{ever: s.ever || q.running > 0 || q.started > 0}
		return false
	}
	switch {
	case room && q.backlog:
		if s.passedOverFor += interval; !s.ever || s.passedOverFor >= servedPatience {
			s.unserved, s.tried, s.judgedAt = true, false, at
		}
	case expected:
		if s.neglectedFor += interval; s.neglectedFor >= max(minTry, tryLeads*lead) {
			s.unserved, s.tried, s.judgedAt, s.neglectedFor = true, true, at, 0
		}
	default:
		s.neglectedFor = 0
	}
	return s.unserved
}

// keepsAwake says that an unserved queue is still worth one instance.
func (s *service) keepsAwake(at float64) bool {
	return s.ever && s.tried || at-s.judgedAt > retryAfter
}

// stuckJobs are counted as queued, but no worker can claim them.
type stuckJobs struct {
	jobs          float64
	reads, starts float64 // since the count last moved
}

func (s *stuckJobs) note(before, now Depth, started float64) (jobs float64) {
	if now.Queued < s.jobs || now.Oldest < before.Oldest { // one of them was taken after all
		s.jobs = 0
	}
	if now.Queued != before.Queued || now.Oldest < before.Oldest || now.Capped {
		s.reads, s.starts = 0, 0
		return s.jobs
	}
	if s.reads, s.starts = s.reads+1, s.starts+started; s.reads >= stuckReads && s.starts >= stuckStarts {
		s.jobs = now.Queued
	}
	return s.jobs
}
