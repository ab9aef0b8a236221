package coretest

import (
	"slices"
	"time"

	"github.com/scalesignal/scalesignal/core"
)

// dueStep is what a source may round the time of a due job up to.
const dueStep = 10 * time.Second

// faultInWorkers checks what must hold of every answer.
func faultInWorkers(depth core.QueueDepth) string {
	switch {
	case depth.Workers < 0 || depth.Slots < 0 || depth.JobDuration < 0:
		return "Workers, Slots and JobDuration must not be negative"
	case depth.Slots > 0 && (!depth.WorkersKnown || depth.Workers == 0):
		return "Slots are those of the workers, so they need WorkersKnown and a worker"
	case slices.ContainsFunc(depth.Due, func(due core.DueJobs) bool { return due.In <= 0 || due.In > core.DueHorizon || due.Jobs <= 0 }):
		return "Due must hold only jobs that become ready within DueHorizon"
	case !slices.IsSortedFunc(depth.Due, func(a, b core.DueJobs) int { return int((a.In - b.In).Milliseconds()) }):
		return "Due must be soonest first"
	}
	return ""
}

func (s *sourceTrial) workersAndSlots() {
	store, keepsWorkers := s.store.SourceStore.(WorkerStore)
	s.enqueue(emailQueue, 1)
	s.enqueue(reportQueue, 1)
	if !keepsWorkers {
		s.claim(emailQueue)
		if depth := s.read()[emailQueue]; depth.WorkersKnown && depth.Workers == 0 && depth.Running > 0 {
			s.t.Fatalf("queue %q has a running job, but is said to have no worker", emailQueue)
		}
		return
	}
	stopFirst, err := store.StartWorker(s.ctx, 3, emailQueue, reportQueue)
	s.must("StartWorker", err)
	stopSecond, err := store.StartWorker(s.ctx, 4, emailQueue)
	s.must("StartWorker", err)
	s.expectWorkers("with two workers", emailQueue, 2, 7)
	s.expectWorkers("with one of two workers", reportQueue, 1, 3)
	if with := s.read()[emailQueue].ServedWith; len(with) > 0 {
		s.t.Fatalf("queue %q is said to be served with %q, but only one of its two workers has another queue", emailQueue, with)
	}
	with := s.read()[reportQueue].ServedWith

	s.must("StartWorker's stop", stopFirst())
	s.expectWorkers("after a worker left", emailQueue, 1, 4)
	s.must("StartWorker's stop", stopSecond())
	s.expectWorkers("after both workers left", reportQueue, 0, 0)
	if now := s.read()[reportQueue].ServedWith; !slices.Equal(now, with) {
		s.t.Fatalf("queue %q was served with %q, and now that its workers have left, with %q", reportQueue, with, now)
	}
}

func (s *sourceTrial) expectWorkers(when, queue string, workers, slots int64) {
	s.t.Helper()
	switch depth := s.read()[queue]; {
	case !depth.WorkersKnown:
		s.t.Fatalf("queue %q, read %s: its workers are unknown, but this is a WorkerStore", queue, when)
	case depth.Workers != workers || depth.Slots != 0 && depth.Slots != slots:
		s.t.Fatalf("queue %q, read %s: got %d workers and %d slots, want %d and %d", queue, when, depth.Workers, depth.Slots, workers, slots)
	}
}

// jobLength allows a source to be off by the time between two samples, but not to count the job's wait, or another queue's jobs.
func (s *sourceTrial) jobLength() {
	s.enqueue(emailQueue, 2)
	s.enqueue(reportQueue, 1)
	s.elapse(ageStep)
	began := s.now()
	id := s.claim(emailQueue)
	s.read()
	s.must("Finish", s.store.Finish(s.ctx, emailQueue, id))
	depths := s.read()
	if length, most := depths[emailQueue].JobDuration, s.now().Sub(began)+ageSlack; length > most {
		s.t.Fatalf("queue %q: got a JobDuration of %s, but its one job ran for at most %s", emailQueue, length, most)
	}
	if report := depths[reportQueue]; report.JobDuration != 0 && report.Pool != depths[emailQueue].Pool {
		s.t.Fatalf("queue %q: got a JobDuration of %s, but no job of its pool has run", reportQueue, report.JobDuration)
	}
}

func (s *sourceTrial) dueSoon() {
	const delay = 4 * time.Minute
	first := s.enqueueAfter(emailQueue, delay)
	last := s.enqueueAfter(emailQueue, delay)
	s.enqueueAfter(emailQueue, core.DueHorizon+time.Hour)
	s.enqueue(emailQueue, 1)
	s.enqueue(reportQueue, 1)

	s.settle()
	most := last.latest.Sub(s.now()) + dueStep + ageSlack
	depths := s.read()
	least := first.earliest.Sub(s.now()) - ageSlack
	var jobs int64
	for _, due := range depths[emailQueue].Due {
		if jobs += due.Jobs; due.In < least || due.In > most {
			s.t.Fatalf("queue %q: got jobs due in %s, want %s to %s", emailQueue, due.In, least, most)
		}
	}
	if jobs != 0 && jobs != 2 || len(depths[reportQueue].Due) > 0 {
		s.t.Fatalf("got the due jobs %v for queue %q and %v for %q, want two and none", depths[emailQueue].Due, emailQueue, depths[reportQueue].Due, reportQueue)
	}
}
