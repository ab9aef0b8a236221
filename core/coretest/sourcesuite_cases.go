package coretest

import (
	"context"
	"sync"
	"time"
)

const (
	emailQueue  = "emails"
	reportQueue = "reports"
	unusedQueue = "unused"

	// ageStep is more than twice ageSlack, so that the ages of two jobs cannot be confused.
	ageStep  = 3 * time.Second
	ageSlack = time.Second

	// mostJobs is the longest queue of any case, which a source must count in full.
	mostJobs = 40
)

func sourceQueues() []string { return []string{emailQueue, reportQueue, unusedQueue} }

type sourceCase struct {
	name string
	run  func(*sourceTrial)
}

func sourceCases(limits SourceLimits) []sourceCase {
	cases := []sourceCase{
		{"empty", (*sourceTrial).empty},
		{"several queues", (*sourceTrial).severalQueues},
		{"finished jobs are gone", (*sourceTrial).finishedJobs},
		{"deleted jobs are gone", (*sourceTrial).deletedJobs},
		{"a lost claim is queued again", (*sourceTrial).lostClaim},
		{"two readers agree", (*sourceTrial).twoReaders},
		{"forty jobs and two workers", (*sourceTrial).fortyJobs},
		{"a cancelled read gives no false zero", (*sourceTrial).cancelledRead},
		{"an ended job counts once", (*sourceTrial).endedOnce},
		{"a job that never ran has not ended", (*sourceTrial).endedWithoutRunning},
		{"ended and running are of one instant", (*sourceTrial).endedAsRunningFalls},
		{"workers and slots are true or unknown", (*sourceTrial).workersAndSlots},
		{"a job's length is true or unknown", (*sourceTrial).jobLength},
	}
	if !limits.NoAge {
		cases = append(cases, sourceCase{"the oldest job moves when it is claimed", (*sourceTrial).oldestMoves})
	}
	if !limits.NoDelay {
		cases = append(cases,
			sourceCase{"a job scheduled for later is not counted", (*sourceTrial).scheduledJob},
			sourceCase{"jobs that are due soon are foretold", (*sourceTrial).dueSoon},
			sourceCase{"a job that has come due is counted", (*sourceTrial).dueJob})
	}
	return cases
}

func (s *sourceTrial) empty() {
	s.expect("with no jobs", queueLoads{})
}

func (s *sourceTrial) severalQueues() {
	s.enqueue(emailQueue, 5)
	s.enqueue(reportQueue, 2)
	s.expect("before any claim", queueLoads{emailQueue: {queued: 5}, reportQueue: {queued: 2}})
	s.claim(emailQueue)
	s.claim(reportQueue)
	s.claim(reportQueue)
	s.expect("after three claims", queueLoads{emailQueue: {queued: 4, running: 1}, reportQueue: {running: 2}})
}

func (s *sourceTrial) finishedJobs() {
	s.enqueue(emailQueue, 2)
	first, second := s.claim(emailQueue), s.claim(emailQueue)
	s.must("Finish", s.store.Finish(s.ctx, emailQueue, first))
	s.expect("after one of two jobs finished", queueLoads{emailQueue: {running: 1}})
	s.must("Finish", s.store.Finish(s.ctx, emailQueue, second))
	s.expect("after both jobs finished", queueLoads{})
}

func (s *sourceTrial) deletedJobs() {
	s.enqueue(emailQueue, 4)
	s.enqueue(reportQueue, 1)
	s.claim(emailQueue)
	s.expect("before the purge", queueLoads{emailQueue: {queued: 3, running: 1}, reportQueue: {queued: 1}})
	s.must("Purge", s.store.Purge(s.ctx, emailQueue))
	s.expect("after the purge", queueLoads{emailQueue: {running: 1}, reportQueue: {queued: 1}})
	s.enqueue(emailQueue, 2)
	s.expect("with new jobs after the purge", queueLoads{emailQueue: {queued: 2, running: 1}, reportQueue: {queued: 1}})
}

func (s *sourceTrial) lostClaim() {
	s.enqueue(emailQueue, 2)
	lost := s.claim(emailQueue)
	s.claim(emailQueue)
	s.must("Abandon", s.store.Abandon(s.ctx, emailQueue, lost))
	s.expect("after one of two claims was lost", queueLoads{emailQueue: {queued: 1, running: 1}})
	s.claim(emailQueue)
	s.expect("after the job was claimed again", queueLoads{emailQueue: {running: 2}})
}

func (s *sourceTrial) twoReaders() {
	ready := s.enqueue(emailQueue, 4)
	s.claim(emailQueue)
	want := queueLoads{emailQueue: {queued: 3, running: 1}}
	s.expect("by the first reader", want)
	if !s.limits.NoAge {
		s.elapse(ageStep)
	}

	// A reader that arrives late has seen none of the history.
	late := *s
	late.source = s.newSource()
	for _, reader := range []*sourceTrial{&late, s, &late} {
		reader.expect("by one of two readers", want)
		reader.expectAge("by one of two readers", emailQueue, ready)
	}
}

func (s *sourceTrial) fortyJobs() {
	const workers, jobs = 2, mostJobs
	s.enqueue(emailQueue, jobs)

	type claim struct {
		id  string
		err error
	}
	claims := make(chan claim, jobs)
	var group sync.WaitGroup
	defer group.Wait()
	for range workers {
		group.Go(func() {
			for range jobs / workers {
				id, err := s.store.Claim(s.ctx, emailQueue)
				claims <- claim{id, err}
			}
		})
	}

	claimed := map[string]bool{}
	for range jobs {
		if s.limits.Settle > 0 {
			s.glance()
		} else if depth := s.read()[emailQueue]; !s.limits.NoRunning && depth.Queued+depth.Running != jobs {
			// A source that counts the two states at different instants loses or doubles a job here.
			s.t.Fatalf("while workers claim %d jobs: got %d queued and %d running", jobs, depth.Queued, depth.Running)
		}
		c := <-claims
		s.must("Claim", c.err)
		if claimed[c.id] {
			s.t.Fatalf("SourceStore.Claim gave out job %q twice", c.id)
		}
		claimed[c.id] = true
	}
	s.expect("after every job was claimed", queueLoads{emailQueue: {running: jobs}})
}

func (s *sourceTrial) cancelledRead() {
	s.enqueue(emailQueue, 2)
	want := queueLoads{emailQueue: {queued: 2}}
	s.settle()
	ctx, cancel := context.WithCancel(s.ctx)
	cancel()
	if depths, err := s.source.Depth(ctx); err == nil {
		s.compare("by a cancelled read that returned no error", s.index(depths), want)
	}
	s.expect("after a cancelled read", want)
}

func (s *sourceTrial) oldestMoves() {
	first := s.enqueue(emailQueue, 1)
	s.elapse(ageStep)
	second, report := s.enqueue(emailQueue, 1), s.enqueue(reportQueue, 1)
	s.elapse(ageStep)
	s.expectAge("with two jobs queued", emailQueue, first)
	s.expectAge("beside a queue with an older job", reportQueue, report)
	s.claim(emailQueue)
	s.expectAge("after the older job was claimed", emailQueue, second)
	s.claim(emailQueue)
	s.expect("after both jobs were claimed", queueLoads{emailQueue: {running: 2}, reportQueue: {queued: 1}})
}

func (s *sourceTrial) scheduledJob() {
	s.enqueueAfter(emailQueue, time.Hour)
	s.expect("with a job due in an hour", queueLoads{})
	s.enqueue(emailQueue, 1)
	s.expect("with a job due in an hour and one ready", queueLoads{emailQueue: {queued: 1}})
}

// dueJob runs no worker, as in a fleet of zero, so nothing promotes the job.
func (s *sourceTrial) dueJob() {
	ready := s.enqueueAfter(emailQueue, ageStep)
	s.elapse(2 * ageStep)
	s.expect("after the delay passed", queueLoads{emailQueue: {queued: 1}})
	s.expectAge("after the delay, which is no part of the age", emailQueue, ready)
}
