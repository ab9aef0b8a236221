package simulate

import (
	"fmt"
	"slices"
	"time"

	"github.com/scalesignal/scalesignal/core"
)

// rescueAfter is how long a crashed worker's jobs stay claimed.
const rescueAfter = time.Minute

type phase int

const (
	starting phase = iota
	serving
	stopping
	exited
)

type instance struct {
	*process // nil while starting, and in a worker that embeds nothing
	phase    phase
	outdated bool // a rollout is replacing it
	attempts []*attempt
	lanes    []*lane
	task     string
	guard    *protection
	exec     *wrapper
	// nextBatch is when it next writes down its ended jobs, if it batches them.
	nextBatch time.Duration
	sinceBeat map[*queue]tally // nil without heartbeats
}

func (s *simulation) count(matches func(*instance) bool) (n int) {
	for _, in := range s.instances {
		if matches(in) {
			n++
		}
	}
	return n
}

func isServing(in *instance) bool { return in.phase == serving }

func takesJobs(in *instance) bool { return in.phase == serving && in.exec.letsWork() }

// isCurrent says whether an instance counts towards the desired size.
func isCurrent(in *instance) bool { return in.phase <= serving && !in.outdated }

func isOutdated(in *instance) bool { return in.phase == serving && in.outdated }

func (s *simulation) resize(desired int) {
	if desired = s.config.clamp(desired); desired != s.desired {
		s.scorer.resized(s.desired, desired)
		s.desired = desired
		s.reconcile()
	}
}

// reconcile is the platform's scheduler. It stops instances that are still starting first, and then
// any that is not protected, busy or not.
func (s *simulation) reconcile() {
	current := s.count(isCurrent)
	for ; current < s.desired && len(s.instances) < s.room; current++ {
		s.launch(seconds(s.config.Startup()))
	}
	for ; current > s.desired; current-- {
		candidates := s.filter(func(in *instance) bool { return isCurrent(in) && in.phase == starting })
		if len(candidates) == 0 {
			candidates = s.filter(func(in *instance) bool { return isCurrent(in) && !s.isProtected(in) })
		}
		if len(candidates) == 0 {
			break
		}
		s.terminate(candidates[s.random.IntN(len(candidates))])
	}
	if s.count(isOutdated) > 0 && s.count(func(in *instance) bool { return in.phase == starting }) == 0 {
		for _, in := range s.filter(func(in *instance) bool { return isOutdated(in) && !s.isProtected(in) }) {
			s.terminate(in)
		}
	}
}

func (s *simulation) filter(matches func(*instance) bool) []*instance {
	return slices.DeleteFunc(slices.Clone(s.instances), func(in *instance) bool { return !matches(in) })
}

func (s *simulation) launch(startup time.Duration) {
	s.launched++
	in := &instance{task: fmt.Sprint("task-", s.launched)}
	s.instances = append(s.instances, in)
	s.clock.after(startup, func() {
		if in.phase != starting {
			return
		}
		if s.config.embedded() {
			if in.process = s.startProcess(false); in.process == nil {
				return
			}
		}
		for _, p := range s.pools {
			in.lanes = append(in.lanes, &lane{instance: in, pool: p})
		}
		in.phase = serving
		s.startHeartbeats(in)
		s.protect(in)
		s.poll(in)
	})
}

// terminate is SIGTERM: the worker stops claiming, and its jobs have the grace period to end.
func (s *simulation) terminate(in *instance) {
	if in.phase == starting || len(in.attempts) == 0 {
		s.exit(in, true)
		return
	}
	in.phase = stopping
	if in.process != nil {
		in.Worker().SetDraining(true)
	}
	s.clock.after(s.config.grace(), func() {
		if in.phase == stopping {
			s.exit(in, true)
		}
	})
}

// exit ends a process. A clean one gives its jobs back and makes a last push.
func (s *simulation) exit(in *instance, clean bool) {
	in.phase = exited
	s.instances = slices.DeleteFunc(s.instances, func(other *instance) bool { return other == in })
	s.addWork(-len(in.attempts))
	for _, a := range in.attempts {
		s.scorer.interrupted()
		a.run.End(core.OutcomeCancelled)
		delay := rescueAfter
		if clean {
			delay = 0
		} else if s.crashing {
			delay = s.workload.TroubleLength()
		}
		s.clock.after(delay, func() {
			s.store.giveBack(a.job)
			s.dispatch(a.job.queue.pool)
		})
	}
	in.attempts = nil
	s.stopProcess(in.process, clean)
}
