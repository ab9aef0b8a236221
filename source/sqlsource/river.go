package sqlsource

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"slices"
	"time"
)

// RiverConfig configures a source for River. The zero value suits River's defaults.
type RiverConfig struct {
	// Schema is the one in River's own Config. The default is the connection's search path.
	Schema string
	// MaxQueued bounds the cost of a read: a queue with more ready jobs reports this many, as capped.
	// The age and the running count stay exact. Set it above what the fleet could run at once at
	// its largest. The default, 0, counts every job, and visits the delayed ones too.
	MaxQueued int
	// RescueAfter is River's RescueStuckJobsAfter. A job that has been running so long is queued again while no worker
	// is alive, since only one can rescue it. The table river_leader shows that. For a user who may not read it,
	// and on a standby, every such job is queued. The default is River's, an hour.
	RescueAfter time.Duration
}

// prefix comes before a table's name.
func (c RiverConfig) prefix() string {
	if c.Schema == "" {
		return ""
	}
	return `"` + c.Schema + `".`
}

const defaultRescueAfter = time.Hour

var riverSchemaName = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_]{0,62}$`)

// NewRiver returns a source that reads the tables of River (riverqueue.com) on PostgreSQL.
//
// A job is queued once its time has come, even if no worker is there to promote it. The ready jobs of
// a paused queue are reported as the state "paused", and add no demand. Every queue that has had a
// worker in the last day is listed, empty or not. After that day River forgets the queue, and that it was paused.
//
// Each queue is a Pool, since it has its own MaxWorkers. River keeps no record of its workers.
//
// Ended jobs are counted from one read to the next, so keep the source. An attempt that River will retry
// is not among them, nor is a snoozed one, nor a row that appears over 10 s after its finalized_at.
// Their count is unknown on a read that finds 100,000 or more.
func NewRiver(db *sql.DB, config RiverConfig) (*Source, error) {
	if db == nil {
		return nil, errNoDB
	}
	if config.Schema != "" && !riverSchemaName.MatchString(config.Schema) {
		return nil, fmt.Errorf("sqlsource: RiverConfig.Schema is %.100q: use up to 63 letters, digits and underscores, not starting with a digit", config.Schema)
	}
	if config.MaxQueued < 0 {
		return nil, fmt.Errorf("sqlsource: RiverConfig.MaxQueued is %d: use a positive number, or 0 to count every job", config.MaxQueued)
	}
	if config.RescueAfter != 0 && config.RescueAfter < time.Second {
		return nil, fmt.Errorf("sqlsource: RiverConfig.RescueAfter is %s: use 1s or more, or 0 for %s", config.RescueAfter, defaultRescueAfter)
	}

	return newTallySource(db, riverReader{riverQuery(config), config.prefix(), int64(config.MaxQueued)}.fetch), nil
}

type riverReader struct {
	query, prefix string
	maxQueued     int64
}

// A riverRow is a queue, with the claims that are past the rescue age counted apart.
type riverRow struct {
	tallyRow
	paused                     bool
	ready, stuck               int64
	readySeconds, stuckSeconds float64
}

func (r riverReader) fetch(ctx context.Context, db querier, mark sql.NullTime) (all []tallyRow, doubts []string, err error) {
	var queues []riverRow
	mayReadLeader := true
	err = eachRow(ctx, db, r.query, []any{mark}, func(rows *sql.Rows) error {
		var q riverRow
		err := rows.Scan(&q.depth.Queue, &q.paused, &q.ready, &q.readySeconds, &q.depth.Running, &q.stuck, &q.stuckSeconds, dueSteps{&q.depth.Due},
			&q.finalized, &q.ended, &q.unsettled, &q.seconds, &q.settled, &q.now, &mayReadLeader)
		queues = append(queues, q)
		return err
	})
	// A leader rescues stuck jobs every 30 s. Those that it leaves have a longer timeout, or none.
	var hasLeader bool
	if !mayReadLeader {
		doubts = []string{"A job that runs past the rescue age counts as queued, even while a worker lives. Give this user SELECT on river_leader."}
	} else if err == nil && slices.ContainsFunc(queues, func(q riverRow) bool { return q.stuck > 0 }) {
		hasLeader, err = r.hasLeader(ctx, db)
	}
	for _, q := range queues {
		if hasLeader {
			q.stuck, q.stuckSeconds = 0, 0
		}
		all = append(all, q.finish(r.maxQueued))
	}
	return all, doubts, err
}

// hasLeader says no if the table cannot be read, as on a standby, which lacks unlogged tables.
func (r riverReader) hasLeader(ctx context.Context, db querier) (has bool, err error) {
	run := func(query string) error {
		return eachRow(ctx, db, query, nil, func(rows *sql.Rows) error { return rows.Scan(&has) })
	}
	if err := run(`SAVEPOINT before_leader`); err != nil {
		return false, err
	}
	if run(`SELECT EXISTS (SELECT FROM `+r.prefix+`river_leader WHERE expires_at > now())`) != nil {
		return false, run(`ROLLBACK TO before_leader`)
	}
	return has, nil
}

func (q riverRow) finish(maxQueued int64) tallyRow {
	depth, ready := &q.depth, q.ready+q.stuck
	if maxQueued > 0 {
		ready = min(ready, maxQueued)
	}
	depth.Pool, depth.Running, depth.Other = depth.Queue, depth.Running-q.stuck, map[string]int64{"paused": 0}
	if q.paused {
		depth.Other["paused"], depth.Due = ready, nil
	} else {
		depth.Queued, depth.OldestQueued = ready, toAge(max(q.readySeconds, q.stuckSeconds))
		depth.QueuedCapped = maxQueued > 0 && ready == maxQueued
	}
	return q.tallyRow
}
