package sqlsource

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/source/internal/length"
)

const (
	// lateness is how long after its finish time a job's row may be committed. A River worker takes that time from its
	// own clock, and commits it with a later batch, which it may have to retry.
	lateness = "10 seconds"
	// maxFinalized bounds the finished rows that one read visits.
	maxFinalized = 100_000

	// tallySpan takes the tally's mark as $1. A query counts the rows that were finalized after since.
	tallySpan = `span AS (
	SELECT coalesce($1::timestamptz, now() - interval '` + lateness + `') AS since,
		greatest($1::timestamptz, now() - interval '` + lateness + `') AS settled
)`
)

// A tallyReader reads a library that keeps its finished jobs for a while, but no total of them.
type tallyReader struct {
	db    *database
	fetch tallyFetch
	turn  chan struct{} // held for a whole read, since each goes on from the last
	tally tally
}

// A tallyFetch asks for the queues, with the rows that were finalized after mark, which is NULL at first.
type tallyFetch func(ctx context.Context, db querier, mark sql.NullTime) (rows []tallyRow, doubts []string, err error)

// A tallyRow is one queue, without its total of ended jobs.
type tallyRow struct {
	depth core.QueueDepth
	// Of the rows finalized since the mark: all, those that ran, and those of them after settled.
	finalized, ended, unsettled int64
	settled, now                time.Time
	seconds                     float64 // for which those that ran held a slot, in all
}

func newTallySource(db *sql.DB, fetch tallyFetch) *Source {
	return &Source{read: (&tallyReader{db: &database{pool: db}, fetch: fetch, turn: make(chan struct{}, 1)}).read}
}

func (r *tallyReader) read(ctx context.Context) (depths []core.QueueDepth, doubts []string, err error) {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return nil, nil, fmt.Errorf("waiting for another read: %w", ctx.Err())
	}
	var rows []tallyRow
	serverDoubts, err := r.db.read(ctx, func(db querier) (err error) {
		rows, doubts, err = r.fetch(ctx, db, r.tally.mark)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	r.tally.advance(rows)
	for _, row := range rows {
		row.depth.Ended, row.depth.EndedKnown = r.tally.total(row.depth.Queue)
		count := r.tally.queues[row.depth.Queue]
		row.depth.JobDuration = count.length.Value()
		depths = append(depths, row.depth)
	}
	return depths, append(serverDoubts, doubts...), nil
}

// A tally turns each read's recently finalized rows into running totals.
//
// Reads overlap by lateness, so that a job counts on the first read at which it no longer runs.
// Each read subtracts the rows in the overlap that the one before had counted.
type tally struct {
	mark   sql.NullTime          // the next read counts the rows finalized after it
	queues map[string]tallyCount // those of the last read, or none if it met maxFinalized
}

type tallyCount struct {
	total     int64
	afterMark int64 // the part of total that the next read will see again
	length    length.Mean
}

func (t *tally) advance(rows []tallyRow) {
	var finalized int64
	since := t.mark.Time
	queues := make(map[string]tallyCount, len(rows))
	for _, row := range rows {
		last := t.queues[row.depth.Queue]
		// If the library deleted rows in the overlap, this undercounts, but the total never falls.
		ended := max(row.ended-last.afterMark, 0)
		last.length.Age(row.settled.Sub(since))
		last.length.Add(row.seconds*float64(ended)/float64(max(row.ended, 1)), float64(ended))
		queues[row.depth.Queue] = tallyCount{last.total + ended, row.unsettled, last.length}
		finalized += row.finalized
		t.mark = sql.NullTime{Time: row.settled, Valid: true}
	}
	t.queues = queues
	if finalized >= maxFinalized {
		// Too low a total would make jobs look long, and the more so the larger the fleet. Start again.
		*t = tally{mark: sql.NullTime{Time: rows[0].now, Valid: true}}
	}
}

func (t *tally) total(queue string) (ended int64, known bool) {
	count, known := t.queues[queue]
	return count.total, known
}
