package ecsprotect

import (
	"errors"
	"time"

	"github.com/scalesignal/scalesignal/internal/ecsagent"
	"github.com/scalesignal/scalesignal/internal/surplus"
)

const (
	// renewEvery is far shorter than the expiry, because a refused renewal is the only way for a busy task
	// that cannot read its service to learn that ECS wants to stop it.
	renewEvery    = time.Minute
	maxRetryDelay = 30 * time.Second
	// A request whose outcome is unknown may still land for this long, and undo a later one.
	doubtLasts   = time.Minute
	renewInDoubt = 2 * time.Second
	// sharedPass is how long one poller's protection admits the task's other pollers while no job comes.
	sharedPass = time.Second
	// poolsPass replaces it for several pools, and is kept whole: or the empty polls of one pool could
	// shut the gate each time before the pool with work had looked again.
	poolsPass = 2 * recheckEvery
)

type call int

const (
	noCall call = iota
	protect
	release
)

type gate int

const (
	shut gate = iota
	open
	openOnceProtected
)

// A load is what the task's workers hold now, and what they have ended since the last one.
type load struct {
	jobs, leases int
	jobEnded     bool
	longestJob   time.Duration
}

// state decides what to ask of the agent and who may pass. It does no I/O and reads no clock.
type state struct {
	linger, expiry time.Duration
	severalPools   bool
	canDrain       bool // claims can be stopped, by the gate or by OnDrain

	now       time.Time
	working   bool      // a job or a lease is here now
	worked    bool      // one has been since protection was last given up
	keepUntil time.Time // the end of lingering
	lastJob   time.Time // when a job or a poller was last here
	passes    int
	stopped   bool

	heldSince    time.Time
	heldUntil    time.Time // as ECS confirmed
	mayHoldUntil time.Time // also counts requests whose outcome is unknown
	askAt        time.Time // when to renew or, while blocked, to ask again

	// stray protection may exist beyond what mayHoldUntil knows: an earlier process's, or one that lands late.
	stray                              bool
	lateProtectUntil, lateReleaseUntil time.Time

	blocked, taskStopping  bool
	failing, cannotProtect bool // the last call failed; a request for protection did, and no call has worked since
	retry, rest            backoff
	shift                  shift

	informed bool            // the last look at the service worked
	verdict  surplus.Verdict // of that look
}

// learn ends the shift of a surplus task, and no other's. So the limits on a drain hold for both kinds.
func (s *state) learn(verdict surplus.Verdict, seen bool) {
	if s.informed = seen; !seen {
		return
	}
	if s.verdict = verdict; verdict.Surplus {
		s.shift.end(s.now)
	} else {
		s.shift.reset()
	}
	if s.held() && !s.blocked && !s.now.Before(s.lateReleaseUntil.Add(renewInDoubt)) {
		s.askAt = s.renewalTime()
	}
}

// renewalTime is late for a task that reads its service, and as late as can be while that is crowded.
// ECS may then refuse, and AWS does not say that the protection stands if it does.
func (s *state) renewalTime() time.Time {
	switch {
	case !s.informed:
		return s.heldUntil.Add(renewEvery - s.expiry)
	case s.verdict.Crowded:
		return s.heldUntil.Add(-renewEvery)
	}
	return s.heldUntil.Add(max(renewEvery, s.expiry/4) - s.expiry)
}

func (s *state) observe(now time.Time, l load) {
	s.now, s.working = now, l.jobs+l.leases > 0
	if s.working || l.jobEnded {
		s.noteWork()
	}
	if l.jobs+s.passes > 0 || l.jobEnded {
		s.lastJob = now
	}
	s.shift.longestJob = max(s.shift.longestJob, l.longestJob)
	if rested := !now.Before(s.mayHoldUntil.Add(surplus.TimeToStop)); rested && !s.informed || s.drainIsFutile() {
		s.shift.reset()
	} else if !s.informed {
		s.shift.advance(now)
	}
}

// drainIsFutile keeps work that does not end from shutting the gate for good: a lease, whose next step
// may need the gate, or jobs that do not pass it.
func (s *state) drainIsFutile() bool {
	if !s.shift.over() {
		return false
	}
	draining := s.now.Sub(s.shift.endedAt)
	return draining >= s.expiry || s.working && min(draining, s.now.Sub(s.lastJob)) >= surplus.TimeToStop
}

// draining says whether claims must stop. Only a working agent may stop them.
func (s *state) draining() bool {
	return s.canDrain && (s.taskStopping || s.blocked && !s.refusalIsNoSign() || s.shift.over() && !s.failing)
}

// refusalIsNoSign is for refusals that say nothing of this task. ECS may refuse all renewals at once. It may
// also count the old deployment's tasks against a new one's, which must work for those to drain.
func (s *state) refusalIsNoSign() bool { return s.informed && (s.held() || s.verdict.Successor) }

func (s *state) noteWork() { s.worked, s.keepUntil = true, s.now.Add(s.linger) }

func (s *state) held() bool { return s.now.Before(s.heldUntil) }

func (s *state) lingering() bool {
	forOtherPools := s.severalPools && s.held() && s.now.Before(s.heldSince.Add(poolsPass))
	return !s.blocked && !s.draining() && !s.stopped && (s.now.Before(s.keepUntil) || forOtherPools)
}

// waitingToRetry lets no failed release hold back protection, which may well work.
func (s *state) waitingToRetry(c call) bool {
	return s.failing && (c == release || s.cannotProtect) && s.now.Before(s.retry.until)
}

func (s *state) gate() gate {
	switch {
	case s.draining():
		return shut
	case s.waitingToRetry(protect), s.blocked:
		return open
	case s.held() && (s.working || s.lingering() || s.now.Before(s.heldSince.Add(sharedPass))):
		return open
	case s.held(): // or empty polls that overlap would keep an idle task protected for good
		return shut
	case !s.working && s.now.Before(s.rest.until):
		return shut
	}
	return openOnceProtected
}

func (s *state) due() call {
	if c := s.wanted(); !s.waitingToRetry(c) {
		return c
	}
	return noCall
}

func (s *state) wanted() call {
	needed := s.working || s.passes > 0
	mayHold := s.now.Before(s.mayHoldUntil) || s.stray && !s.now.Before(s.lateProtectUntil)
	switch {
	case s.taskStopping:
		return noCall
	case !needed && !s.lingering() && mayHold:
		return release
	case s.blocked && !s.stopped || needed && s.held():
		if !s.now.Before(s.askAt) {
			return protect
		}
	case s.lingering() && s.held() && !s.now.Before(s.askAt), needed && !s.blocked:
		return protect
	}
	return noCall
}

// begin returns the call that is due, which the caller must make and then report to finish.
func (s *state) begin() call {
	c := s.due()
	if c == release {
		s.heldUntil = time.Time{} // from here on nobody may pass on the strength of it
	}
	if c != noCall && s.failing {
		s.retry.until = s.now.Add(ecsagent.CallTimeout) // nobody else waits for an agent that is probably down
	}
	return c
}

func (s *state) finish(c call, began time.Time, err error) {
	if err != nil && !errors.Is(err, ecsagent.ErrBlocked) && !errors.Is(err, ecsagent.ErrStopping) {
		s.failed(c, err)
		return
	}
	s.failing, s.cannotProtect = false, false
	s.retry.reset()
	switch {
	case errors.Is(err, ecsagent.ErrStopping):
		s.taskStopping = true
	case errors.Is(err, ecsagent.ErrBlocked):
		s.blocked, s.askAt = true, s.now.Add(surplus.TimeToStop)
	case c == protect:
		s.protected(began)
	default:
		s.released(began)
	}
}

func (s *state) failed(c call, err error) {
	s.failing, s.cannotProtect, s.blocked = true, s.cannotProtect || c == protect, false
	s.retry.extend(s.now)
	if _, refused := errors.AsType[ecsagent.Refusal](err); refused {
		return
	}
	if c == protect {
		s.mayHoldUntil, s.stray, s.lateProtectUntil = s.now.Add(s.expiry), true, s.now.Add(doubtLasts)
	} else {
		s.lateReleaseUntil = s.now.Add(doubtLasts)
	}
}

// protected counts the expiry from when the call began, which is never later than ECS's own count.
func (s *state) protected(began time.Time) {
	if !s.held() {
		s.heldSince = s.now
	}
	s.heldUntil, s.mayHoldUntil = began.Add(s.expiry), s.now.Add(s.expiry)
	s.askAt = s.renewalTime()
	if began.Before(s.lateReleaseUntil) {
		s.askAt = s.now.Add(renewInDoubt)
	}
	if s.blocked {
		s.blocked = false
		s.noteWork() // pollers that were kept out get to use this protection
	}
}

func (s *state) released(began time.Time) {
	if s.now.Before(s.mayHoldUntil) { // else it was only stray, and no poll came back empty
		s.mayHoldUntil = s.now
		if s.worked {
			s.rest.reset()
		} else {
			s.rest.extend(s.now)
		}
	}
	s.stray, s.worked, s.askAt = s.stray && began.Before(s.lateProtectUntil), false, s.now.Add(surplus.TimeToStop)
}

// A backoff doubles from a second up to its limit, and starts over when it has long been unused.
type backoff struct {
	limit, delay time.Duration
	until        time.Time
}

func (b *backoff) extend(now time.Time) {
	if now.Sub(b.until) > 2*b.limit {
		b.reset()
	}
	b.delay = min(max(2*b.delay, time.Second), b.limit)
	b.until = now.Add(b.delay)
}

func (b *backoff) reset() { b.delay, b.until = 0, time.Time{} }
