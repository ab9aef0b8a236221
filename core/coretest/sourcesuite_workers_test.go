package coretest

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/scalesignal/scalesignal/core"
)

// A staffedStore keeps its workers in memory, and its source tells of them truly until lie has had its turn.
type staffedStore struct {
	SourceStore
	workers map[int][]string // by their slots
	lie     func(*core.QueueDepth)
}

func (s staffedStore) StartWorker(_ context.Context, slots int, queues ...string) (func() error, error) {
	s.workers[slots] = queues
	return func() error { delete(s.workers, slots); return nil }, nil
}

func (s staffedStore) NewSource() (core.Source, error) {
	source, err := s.SourceStore.NewSource()
	return core.SourceFunc(func(ctx context.Context) ([]core.QueueDepth, error) {
		depths, err := source.Depth(ctx)
		for i := range depths {
			depth := &depths[i]
			for slots, queues := range s.workers {
				if slices.Contains(queues, depth.Queue) {
					depth.Workers, depth.Slots = depth.Workers+1, depth.Slots+int64(slots)
				}
			}
			depth.WorkersKnown = true
			s.lie(depth)
		}
		return depths, err
	}), err
}

func TestSourceSuiteHoldsWhatASourceSaysOfWorkersAndTheFuture(t *testing.T) {
	type depth = core.QueueDepth
	const workers, length, due = "workers and slots are true or unknown", "a job's length is true or unknown", "jobs that are due soon are foretold"
	dueIn := func(queue string, in time.Duration, jobs int64) func(*depth) {
		return func(d *depth) {
			if d.Queue == queue {
				d.Due = []core.DueJobs{{In: in, Jobs: jobs}}
			}
		}
	}
	for _, c := range []struct {
		caughtBy string
		lie      func(*depth)
		want     string
	}{
		{workers, func(*depth) {}, ""},
		{workers, func(d *depth) { d.Slots = 0 }, ""},
		{workers, func(d *depth) { d.Slots = min(d.Slots, 4) }, "got 2 workers and 4 slots, want 2 and 7"},
		{workers, func(d *depth) { d.Workers = max(d.Workers, 1) }, "after both workers left"},
		{workers, func(d *depth) { d.WorkersKnown = false }, "need WorkersKnown"},
		{workers, func(d *depth) { d.WorkersKnown, d.Slots = false, 0 }, "its workers are unknown"},
		{workers, func(d *depth) { d.ServedWith = []string{unusedQueue} }, "must be another queue that is listed"},
		{workers, func(d *depth) {
			if d.Queue == reportQueue && d.Workers > 0 {
				d.ServedWith = []string{emailQueue}
			}
		}, "now that its workers have left"},
		{length, func(d *depth) { d.JobDuration = time.Millisecond }, ""},
		{length, func(d *depth) { d.JobDuration = time.Hour }, "its one job ran for at most"},
		{length, func(d *depth) { d.JobDuration, d.Pool = time.Millisecond, d.Queue }, "no job of its pool has run"},
		{due, dueIn(emailQueue, 4*time.Minute, 2), ""},
		{due, dueIn(emailQueue, 4*time.Minute, 3), "want two and none"},
		{due, dueIn(reportQueue, 4*time.Minute, 2), "want two and none"},
		{due, dueIn(emailQueue, 5*time.Minute, 2), "got jobs due in 5m0s"},
		{due, dueIn(emailQueue, time.Hour, 1), "within DueHorizon"},
	} {
		store := staffedStore{openSQLiteStore(t, sqliteDepthQuery), map[int][]string{}, c.lie}
		if failure := failureOf(t, c.caughtBy, store, SourceLimits{}); c.want == "" {
			assert.Empty(t, failure)
		} else {
			assert.Contains(t, failure, c.want)
		}
	}
}
