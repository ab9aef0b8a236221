package main

import (
	"context"
	"database/sql"
	"errors"

	_ "modernc.org/sqlite"
)

// depthQuery is what the watcher runs. It tells nothing of the workers. The age comes from the store's clock, which here is a table.
const depthQuery = `
	SELECT 'default' AS queue,
	       count(*) FILTER (WHERE state = 'queued')  AS queued,
	       count(*) FILTER (WHERE state = 'running') AS running,
	       now - min(ready_at) FILTER (WHERE state = 'queued') AS oldest_seconds,
	       count(*) FILTER (WHERE state = 'done') AS ended_total
	FROM clock LEFT JOIN jobs`

type queue struct{ db *sql.DB }

func openQueue(ctx context.Context) (queue, error) {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return queue{}, err
	}
	db.SetMaxOpenConns(1) // each connection would have a database of its own
	q := queue{db}
	return q, q.exec(ctx, `
		CREATE TABLE jobs (id INTEGER PRIMARY KEY, state TEXT DEFAULT 'queued', seconds REAL, ready_at REAL, started_at REAL);
		CREATE INDEX by_state ON jobs (state, id);
		CREATE TABLE clock AS SELECT 0 AS now`)
}

func (q queue) exec(ctx context.Context, statement string, args ...any) error {
	_, err := q.db.ExecContext(ctx, statement, args...)
	return err
}

// enqueue adds jobs that are up to 5 s shorter or longer than jobLength.
func (q queue) enqueue(ctx context.Context, jobs int) error {
	return q.exec(ctx, `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
		INSERT INTO jobs (seconds, ready_at) SELECT ? + i * 7 % 11 - 5, now FROM n, clock`, jobs, jobLength.Seconds())
}

// work is a second of a fleet with so many slots: jobs end, and others take the slots that are free.
func (q queue) work(ctx context.Context, slots int) error {
	return errors.Join(
		q.exec(ctx, `UPDATE clock SET now = now + 1`),
		q.exec(ctx, `UPDATE jobs SET state = 'done' WHERE state = 'running' AND started_at + seconds <= (SELECT now FROM clock)`),
		q.exec(ctx, `UPDATE jobs SET state = 'running', started_at = (SELECT now FROM clock) WHERE id IN (
			SELECT id FROM jobs WHERE state = 'queued' ORDER BY id LIMIT max(? - (SELECT count(*) FROM jobs WHERE state = 'running'), 0))`, slots),
	)
}

func (q queue) count(ctx context.Context) (queued, running int, longestWait float64, err error) {
	err = q.db.QueryRowContext(ctx, `SELECT count(*) FILTER (WHERE state = 'queued'), count(*) FILTER (WHERE state = 'running'),
		coalesce(max(started_at - ready_at), 0) FROM jobs`).Scan(&queued, &running, &longestWait)
	return queued, running, longestWait, err
}
