package core

import (
	"context"
	"errors"
	"time"

	"github.com/scalesignal/scalesignal/core/internal/slots"
)

var errSlotSpent = errors.New("scalesignal: this Slot was already used or released: call Worker.Reserve for each job")

// A Slot is room for one job, kept by [Worker.Reserve]. Its copies are the same slot.
type Slot struct {
	worker *Worker
	ticket slots.Ticket
}

// Do runs fn in the slot and then frees it, as [Worker.Do] does. The job is already claimed,
// so fn runs even if ctx has ended. A slot runs one job.
func (s Slot) Do(ctx context.Context, job Job, fn func(context.Context) error) error {
	w := s.worker
	if w == nil || !w.tickets.Spend(s.ticket) {
		return errSlotSpent
	}
	w.pool.Redeem()
	w.recordStart(&job, 0)
	return w.run(ctx, &job, w.elapsed(), fn)
}

// Release frees a slot that ran no job. After Do or another Release it does nothing.
func (s Slot) Release() {
	if s.worker != nil && s.worker.tickets.Spend(s.ticket) {
		s.worker.pool.Release(slots.Reservation)
	}
}

// A Run is a job that [Worker.Begin] counts as busy. Its copies are the same job.
type Run struct {
	worker  *Worker
	ticket  slots.Ticket
	job     Job
	started time.Duration
}

// End ends the job. Only the first call counts, so a deferred End(OutcomeError) covers a panic.
func (r *Run) End(outcome Outcome) {
	if r.worker != nil && r.worker.tickets.Spend(r.ticket) {
		r.worker.end(&r.job, r.started, outcome)
	}
}
