package coretest

import (
	"context"
	"slices"
	"time"

	"github.com/scalesignal/scalesignal/core"
)

// sourceT is the part of testing.T that a case uses, so that the suite's own tests can watch one fail.
type sourceT interface {
	Context() context.Context
	Helper()
	Fatalf(format string, args ...any)
}

// sourceTrial is one case's store and reader. Its methods end the case at the first fault.
type sourceTrial struct {
	t       sourceT
	ctx     context.Context
	limits  SourceLimits
	store   *storeHistory
	source  core.Source
	skipped time.Duration // how far Elapse has moved the store ahead of real time

	settling bool // the source is late, and may not know yet
}

// queueLoads is the truth about each queue. One left out is empty.
type queueLoads map[string]struct{ queued, running int64 }

// readyBetween brackets the instant at which a job became ready.
type readyBetween struct{ earliest, latest time.Time }

func newSourceTrial(t sourceT, store SourceStore, limits SourceLimits) *sourceTrial {
	s := &sourceTrial{t: t, ctx: t.Context(), limits: limits, store: newStoreHistory(store)}
	s.source = s.newSource()
	return s
}

func (s *sourceTrial) must(method string, err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("SourceStore.%s: %v", method, err)
	}
}

func (s *sourceTrial) newSource() core.Source {
	s.t.Helper()
	source, err := s.store.NewSource()
	s.must("NewSource", err)
	return source
}

func (s *sourceTrial) now() time.Time { return time.Now().Add(s.skipped) }

func (s *sourceTrial) elapse(d time.Duration) {
	s.t.Helper()
	began := time.Now()
	s.must("Elapse", s.store.Elapse(s.ctx, d))
	if slept := time.Since(began) >= d; !slept {
		s.skipped += d
	}
}

func (s *sourceTrial) enqueue(queue string, jobs int) readyBetween {
	s.t.Helper()
	began := s.now()
	for range jobs {
		s.enqueueAfter(queue, 0)
	}
	return readyBetween{began, s.now()}
}

func (s *sourceTrial) enqueueAfter(queue string, delay time.Duration) readyBetween {
	s.t.Helper()
	began := s.now()
	s.must("Enqueue", s.store.Enqueue(s.ctx, queue, delay))
	return readyBetween{began.Add(delay), s.now().Add(delay)}
}

func (s *sourceTrial) claim(queue string) (id string) {
	s.t.Helper()
	id, err := s.store.Claim(s.ctx, queue)
	s.must("Claim", err)
	return id
}

func (s *sourceTrial) read() map[string]core.QueueDepth {
	s.t.Helper()
	s.settle()
	depths, err := s.source.Depth(s.ctx)
	if err != nil {
		s.t.Fatalf("Depth: %v", err)
	}
	return s.index(depths)
}

// index checks what must hold of every answer.
func (s *sourceTrial) index(depths []core.QueueDepth) map[string]core.QueueDepth {
	s.t.Helper()
	byQueue := map[string]core.QueueDepth{}
	for _, depth := range depths {
		if _, listed := byQueue[depth.Queue]; listed {
			s.t.Fatalf("queue %q is listed twice", depth.Queue)
		}
		if fault := s.faultIn(depth); fault != "" {
			s.t.Fatalf("%s: got %+v", fault, depth)
		}
		byQueue[depth.Queue] = depth
	}
	for _, depth := range depths {
		for _, other := range depth.ServedWith {
			if _, listed := byQueue[other]; !listed || other == depth.Queue {
				s.t.Fatalf("queue %q is served with %q, which must be another queue that is listed", depth.Queue, other)
			}
		}
	}
	return byQueue
}

func (s *sourceTrial) faultIn(depth core.QueueDepth) string {
	for state, count := range depth.Other {
		if count < 0 || state == "queued" || state == "running" {
			return "Other must hold no negative count, and neither queued nor running"
		}
	}
	switch {
	case !slices.Contains(sourceQueues(), depth.Queue):
		return "the store has no such queue"
	case depth.RunningUnknown != s.limits.NoRunning && (s.limits.NoRunning || !s.settling):
		return "RunningUnknown must equal SourceLimits.NoRunning"
	case depth.EndedKnown && depth.Ended < 0:
		return "Ended must not be negative"
	case depth.QueuedCapped && depth.Queued < mostJobs:
		return "QueuedCapped must be false for a queue that was counted in full"
	case faultInWorkers(depth) != "":
		return faultInWorkers(depth)
	case depth.OldestQueued < 0:
		return "OldestQueued must not be negative"
	case depth.OldestQueued > 0 && s.limits.NoAge:
		return "OldestQueued must be 0, for unknown, with SourceLimits.NoAge"
	case depth.OldestQueued > 0 && depth.Queued == 0:
		return "OldestQueued must be 0 when nothing is queued"
	}
	return ""
}

func (s *sourceTrial) expect(when string, want queueLoads) {
	s.t.Helper()
	s.compare(when, s.read(), want)
}

func (s *sourceTrial) compare(when string, got map[string]core.QueueDepth, want queueLoads) {
	s.t.Helper()
	for _, queue := range sourceQueues() {
		depth, listed := got[queue]
		switch load := want[queue]; {
		case depth.Queued != load.queued:
			s.t.Fatalf("queue %q, read %s: got %d queued, want %d", queue, when, depth.Queued, load.queued)
		case s.limits.NoRunning && !listed && load.running > 0:
			s.t.Fatalf("queue %q, read %s: it is left out, which says that none of its jobs is running", queue, when)
		case !s.limits.NoRunning && depth.Running != load.running:
			s.t.Fatalf("queue %q, read %s: got %d running, want %d", queue, when, depth.Running, load.running)
		}
	}
}

// expectAge allows for the time that the calls took, so a slow machine cannot fail a right source.
func (s *sourceTrial) expectAge(when, queue string, ready readyBetween) {
	s.t.Helper()
	if s.limits.NoAge {
		return
	}
	s.settle()
	least := s.now().Sub(ready.latest) - ageSlack
	age := s.read()[queue].OldestQueued
	most := s.now().Sub(ready.earliest) + ageSlack
	if age < least || age > most {
		s.t.Fatalf("queue %q, read %s: got an age of %s, want %s to %s", queue, when, age, least, most)
	}
}
