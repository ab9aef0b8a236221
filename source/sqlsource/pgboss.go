package sqlsource

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/source/internal/served"
)

// PgBossConfig configures a source for pg-boss. The zero value suits its defaults.
type PgBossConfig struct {
	// Schema is as in pg-boss's own options: its letter case counts only if it is in double quotes.
	// The default is "pgboss".
	Schema string
	// Queues are those to read, besides those that their workers also serve. A read fails if one does not exist.
	// The default is all, dead-letter queues too.
	Queues []string
	// MaxQueued bounds the cost of a read, as in [RiverConfig]. A queue whose policy runs one job for each key
	// is always counted in full.
	MaxQueued int
}

// NewPgBoss returns a source that reads the tables of pg-boss 10.4 to 12 on PostgreSQL.
//
// An active job that has expired or lost its heartbeat is queued, since only a live worker can rescue it.
// Under the policies singleton, stately and key_strict_fifo, each key has at most one job queued or running,
// and its other ready jobs are the state "blocked". Limits on groups are in the workers alone, and are not seen.
//
// From 12.36 the table "instance" gives the workers and their slots, to a user who may read it. A worker waits out its
// polling interval after a shorter job, so the job then counts as running for that long.
//
// Ended jobs are counted as by [NewRiver].
func NewPgBoss(db *sql.DB, config PgBossConfig) (*Source, error) {
	if db == nil {
		return nil, errNoDB
	}
	name := strings.ToLower(cmp.Or(config.Schema, "pgboss"))
	if strings.HasPrefix(name, `"`) {
		name = strings.Trim(config.Schema, `"`)
	}
	schema, err := quoteSchema("PgBossConfig.Schema", name)
	if err != nil {
		return nil, err
	}
	if config.MaxQueued < 0 {
		return nil, fmt.Errorf("sqlsource: PgBossConfig.MaxQueued is %d: use a positive number, or 0 to count every job", config.MaxQueued)
	}
	reader := &pgBossReader{schema: schema, queues: slices.Clone(config.Queues), maxQueued: int64(config.MaxQueued), pollSeconds: map[string]float64{}}
	pgBoss := library{name: "pg-boss", schema: schema, tables: "tables job, queue and version", versions: pgBossVersions}
	return pgBoss.explaining(newTallySource(db, reader.fetch)), nil
}

type pgBossReader struct {
	schema    string
	queues    []string
	maxQueued int64

	fleet       served.Fleet
	pollSeconds map[string]float64 // of each queue's latest worker
}

func (r *pgBossReader) fetch(ctx context.Context, db querier, mark sql.NullTime) (all []tallyRow, doubts []string, err error) {
	// The version is asked on each read, since a deployment of the workers can change it.
	version, doubts, err := r.readVersionAndWorkers(ctx, db)
	if err != nil {
		return nil, nil, err
	}
	polls, _ := json.Marshal(r.pollSeconds) // they came from JSON
	var depths []core.QueueDepth
	err = eachRow(ctx, db, pgBossQuery(r.schema, version, r.maxQueued), []any{mark, jsonNames(r.fleet.Queues(r.queues)), string(polls)}, func(rows *sql.Rows) error {
		row, deadLetters, err := r.scan(rows)
		if deadLetters && len(r.queues) == 0 && !r.fleet.HasServed(row.depth.Queue) {
			doubts = append(doubts, fmt.Sprintf("Queue %.100q takes dead letters, and they count as queued. If no worker runs them, name the fleet's queues.", row.depth.Queue))
		}
		all, depths = append(all, row), append(depths, row.depth)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	for _, queue := range r.queues {
		if !slices.ContainsFunc(all, func(row tallyRow) bool { return row.depth.Queue == queue }) {
			return nil, nil, fmt.Errorf("pg-boss has no queue %.100q in schema %s: check its name, or create it with createQueue", queue, r.schema)
		}
	}
	r.fleet.Describe(depths)
	for i, depth := range depths {
		depth.Pool = depth.Queue // each call of work has its own concurrency
		all[i].depth = depth
	}
	if len(r.queues) == 0 {
		doubts = append(doubts, r.fleet.Doubts(slices.Sorted(maps.Keys(r.pollSeconds)))...)
	}
	return all, doubts, nil
}

func (r *pgBossReader) scan(rows *sql.Rows) (row tallyRow, deadLetters bool, err error) {
	var (
		serial, paused bool
		blocked        int64
		oldestSeconds  float64
	)
	depth := &row.depth
	err = rows.Scan(&depth.Queue, &serial, &paused, &deadLetters, &depth.Queued, &depth.Running, &blocked, &oldestSeconds, dueSteps{&depth.Due},
		&row.finalized, &row.ended, &row.unsettled, &row.seconds, &row.settled, &row.now)
	depth.OldestQueued = toAge(oldestSeconds)
	if serial {
		depth.Other = map[string]int64{"blocked": blocked}
	} else if r.maxQueued > 0 && depth.Queued >= r.maxQueued {
		depth.Queued, depth.QueuedCapped = r.maxQueued, true
	}
	if paused {
		depth.Other = map[string]int64{"paused": depth.Queued + blocked}
		depth.Queued, depth.QueuedCapped, depth.OldestQueued = 0, false, 0
	}
	return row, deadLetters, err
}

// readVersionAndWorkers also turns off JIT for this transaction, since compiling would take longer than the query.
func (r *pgBossReader) readVersionAndWorkers(ctx context.Context, db querier) (version int, doubts []string, err error) {
	// A query that fails ends the transaction, so this asks first whether the instances' columns can be read.
	query := `SELECT coalesce(max(version), 0), set_config('jit', 'off', true), (
		SELECT count(*) = 5 FROM pg_attribute
		WHERE attrelid = to_regclass($1) AND attname IN ('workers', 'started_on', 'stopped_on', 'heartbeat_on', 'heartbeat_seconds')
			AND has_column_privilege(attrelid, attnum, 'SELECT') AND NOT row_security_active(attrelid)
	) FROM ` + r.schema + `.version`
	var readable bool
	err = eachRow(ctx, db, query, []any{r.schema + ".instance"}, func(rows *sql.Rows) error { return rows.Scan(&version, new(string), &readable) })
	switch {
	case err != nil:
		return 0, nil, err
	case version < pgBossOldest:
		return 0, nil, fmt.Errorf("this version of pg-boss is not supported: its tables are of version %d; use %s", version, pgBossVersions)
	case version < pgBossIndexes:
		doubts = []string{"This pg-boss is older than 12.38, and lacks the indexes that keep a read away from finished jobs. If it keeps many, upgrade it."}
	case version > pgBossNewest:
		doubts = []string{"This pg-boss is newer than 12.40, so it may hold jobs back in ways that the source does not know. Compare the counts with its own."}
	}

	if !readable {
		if r.fleet.See(nil, false); version >= pgBossInstanceTable {
			doubts = append(doubts, "The workers and their slots are unknown, so they take longer to learn. Give this user SELECT on the table instance.")
		}
		return version, doubts, nil
	}
	understood, err := r.readInstances(ctx, db)
	if !understood {
		doubts = append(doubts, "A row of the table instance is malformed, or of a newer pg-boss, so the workers and their slots are unknown.")
	}
	return version, doubts, err
}
