package ecsprotecttest

import (
	"fmt"
	"slices"
	"time"
)

// Step is one pass of the scheduler. Call it often, from one goroutine: nothing else starts or stops a task, or changes what the API says.
func (s *Service) Step() {
	s.mu.Lock()
	now := s.config.Now()
	s.launch(now)
	stopped := s.stopSurplus(now)
	started := s.find(func(t *task) bool { return !t.running && !now.Before(t.startsAt) })
	for _, t := range started {
		t.running, t.lastProtected = true, now
	}
	primary := s.deployments[0].id
	s.deployments = slices.DeleteFunc(s.deployments, func(d deployment) bool {
		return d.id != primary && !slices.ContainsFunc(s.tasks, func(t *task) bool { return t.deployment == d.id })
	})
	s.API.publish(s.view(now))
	s.mu.Unlock()

	for _, t := range started {
		s.config.Start(t.name)
	}
	for _, t := range stopped {
		s.config.Stop(t.name)
	}
}

func (s *Service) isCurrent(t *task) bool {
	return t.deployment == s.deployments[0].id && !t.stopping && !t.replaced
}

// launch keeps within maximumPercent, which is rounded down.
func (s *Service) launch(now time.Time) {
	room := s.desired*s.config.MaximumPercent/100 - len(s.find(func(t *task) bool { return !t.stopping }))
	for range min(room, s.desired-len(s.find(s.isCurrent))) {
		s.tasks = append(s.tasks, &task{
			name: fmt.Sprintf("%016x%016x", s.random.Uint64(), s.random.Uint64()), deployment: s.deployments[0].id, startsAt: now.Add(s.config.Startup),
		})
	}
}

// stopSurplus stops pending tasks first, and then any that is not protected, busy or not. The tasks that are
// being replaced go only as far as minimumHealthyPercent allows, which is rounded up.
func (s *Service) stopSurplus(now time.Time) (stopped []*task) {
	for _, t := range s.tasks {
		if s.Agent.Protected(t.name) {
			t.lastProtected = now
		}
	}
	tooMany := len(s.find(s.isCurrent)) - s.desired
	s.tasks = slices.DeleteFunc(s.tasks, func(t *task) bool {
		drop := !t.running && (tooMany > 0 || !s.isCurrent(t))
		if drop && s.isCurrent(t) {
			tooMany--
		}
		return drop
	})

	spare := len(s.find(func(t *task) bool { return t.running && !t.stopping })) - (s.desired*s.config.MinimumHealthyPercent+99)/100
	candidates := s.find(func(t *task) bool {
		return t.running && !t.stopping && (now.Sub(t.lastProtected) > s.config.StopDelay || t.replaced && s.config.ReplacesProtected)
	})
	s.random.Shuffle(len(candidates), func(i, j int) { candidates[i], candidates[j] = candidates[j], candidates[i] })
	for _, t := range candidates {
		if s.isCurrent(t) && tooMany <= 0 || !s.isCurrent(t) && spare <= 0 {
			continue
		}
		if s.isCurrent(t) {
			tooMany--
		}
		spare--
		t.stopping, stopped = true, append(stopped, t)
	}
	return stopped
}

func (s *Service) view(now time.Time) view {
	v := view{at: now, desired: s.desired, deployments: slices.Clone(s.deployments)}
	for _, t := range s.tasks {
		v.tasks = append(v.tasks, *t)
	}
	return v
}
