package sqlsource_test

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/source/sqlsource"
)

// pgBossTables has only the columns that the source reads. e2e/live/pgjobs has the library make and fill its own.
const pgBossTables = `
	CREATE TYPE job_state AS ENUM ('created', 'retry', 'active', 'completed', 'cancelled', 'failed');
	CREATE TABLE version AS SELECT 48 AS version;
	CREATE TABLE queue (name text PRIMARY KEY, policy text DEFAULT 'standard', dead_letter text, paused_on timestamptz);
	CREATE TABLE instance (
		id serial, workers jsonb DEFAULT '[]', heartbeat_seconds int DEFAULT 30,
		started_on timestamptz DEFAULT now() - interval '1 hour', heartbeat_on timestamptz DEFAULT now(), stopped_on timestamptz);
	CREATE TABLE job (
		id serial, name text, state job_state DEFAULT 'created', singleton_key text, blocked bool DEFAULT false,
		start_after timestamptz DEFAULT now(), started_on timestamptz, completed_on timestamptz,
		expire_seconds int DEFAULT 900, heartbeat_on timestamptz, heartbeat_seconds int);
	INSERT INTO queue VALUES ('emails'), ('reports'), ('unused')`

type pgBossStore struct {
	schemaStore
	maxQueued int
}

func (s pgBossStore) NewSource() (core.Source, error) {
	return sqlsource.NewPgBoss(s.db, sqlsource.PgBossConfig{Schema: s.schema, MaxQueued: s.maxQueued})
}

func (s pgBossStore) source(t *testing.T, config sqlsource.PgBossConfig) *sqlsource.Source {
	config.Schema = strings.ToUpper(s.schema) // pg-boss does not quote it
	source, err := sqlsource.NewPgBoss(s.db, config)
	require.NoError(t, err)
	return source
}

func (s pgBossStore) Enqueue(ctx context.Context, queue string, delay time.Duration) error {
	return s.exec(ctx, `INSERT INTO job (name, singleton_key, start_after) VALUES ($1, $2, now() + $3)`, queue, rand.Text(), delay)
}

func (s pgBossStore) Claim(ctx context.Context, queue string) (id string, err error) {
	err = s.db.QueryRowContext(ctx, `
		UPDATE job SET state = 'active', started_on = now(), heartbeat_on = now(), heartbeat_seconds = NULL WHERE id = (
			SELECT id FROM job WHERE name = $1 AND start_after <= now() AND (state = 'created' OR heartbeat_seconds IS NOT NULL)
			ORDER BY start_after LIMIT 1 FOR UPDATE SKIP LOCKED)
		RETURNING id`, queue).Scan(&id)
	return id, err
}

func (s pgBossStore) Finish(ctx context.Context, _, id string) error {
	return s.exec(ctx, `UPDATE job SET state = 'completed', completed_on = now() WHERE id = $1`, id)
}

func (s pgBossStore) Abandon(ctx context.Context, _, id string) error {
	return s.exec(ctx, `UPDATE job SET heartbeat_seconds = 10, heartbeat_on = now() - interval '11 s' WHERE id = $1`, id)
}

func (s pgBossStore) Purge(ctx context.Context, queue string) error {
	return s.exec(ctx, `UPDATE job SET state = 'cancelled', completed_on = now() WHERE name = $1 AND state = 'created'`, queue)
}

func (s pgBossStore) Elapse(ctx context.Context, d time.Duration) error {
	return s.exec(ctx, `UPDATE job SET start_after = start_after - $1::interval`, d)
}

// StartWorker gives each queue all the slots, since pg-boss's queues share none.
func (s pgBossStore) StartWorker(ctx context.Context, slots int, queues ...string) (func() error, error) {
	var id int
	err := s.db.QueryRowContext(ctx, `INSERT INTO instance (workers)
		SELECT jsonb_agg(jsonb_build_object('queue', queue, 'localConcurrency', $1::int, 'batchSize', 1)) FROM unnest($2::text[]) AS queue
		RETURNING id`, slots, queues).Scan(&id)
	return func() error { return s.exec(ctx, `UPDATE instance SET stopped_on = now() WHERE id = $1`, id) }, err
}

func TestPgBoss(t *testing.T) {
	t.Parallel()
	url := testenv.Postgres(t)
	open := func(t *testing.T, policy, jobs string) pgBossStore {
		store := pgBossStore{schemaStore: openSchema(t, url, pgBossTables+";"+jobs)}
		execute(t, store.db, `UPDATE queue SET policy = $1`, policy)
		return store
	}
	emails := func(t *testing.T, store pgBossStore, maxQueued int) core.QueueDepth {
		return depthsOf(t, store.source(t, sqlsource.PgBossConfig{MaxQueued: maxQueued}))["emails"]
	}

	for policy, maxQueued := range map[string]int{"standard": 0, "short": 100, "singleton": 0} {
		t.Run(policy+" passes the suite", func(t *testing.T) {
			coretest.RunSourceSuite(t, coretest.SourceLimits{}, func(t *testing.T, _ []string) coretest.SourceStore {
				store := open(t, policy, "")
				store.maxQueued = maxQueued
				return store
			})
		})
	}

	t.Run("a claim lapses at its expiry or its heartbeat's, whichever is first", func(t *testing.T) {
		depth := emails(t, open(t, "standard", `
			INSERT INTO job (name, state, started_on, heartbeat_on, heartbeat_seconds) VALUES
				('emails', 'active', now() - interval '14 min', now() - interval '14 min', NULL),
				('emails', 'active', now() - interval '14 min', now(), 600),
				('emails', 'active', now() - interval '14 min', now() - interval '11 min', 600),
				('emails', 'active', now() - interval '75 min', now(), 600);
			INSERT INTO job (name, blocked, start_after) VALUES ('emails', true, now() - interval '1 day')`), 0)
		assert.Equal(t, [2]int64{2, 2}, [2]int64{depth.Queued, depth.Running})
		assertAge(t, time.Hour, depth.OldestQueued)
	})

	t.Run("a key has one job at a time", func(t *testing.T) {
		const jobs = `
			INSERT INTO job (name, singleton_key) SELECT 'emails', key
			FROM unnest('{free,NULL,busy,lost,failed,backoff,due}'::text[]) AS key, generate_series(1, 3);
			INSERT INTO job (name, singleton_key, state, start_after, started_on) VALUES
				('emails', 'busy', 'active', now(), now()), ('emails', 'lost', 'active', now(), now() - interval '1 hour'),
				('emails', 'failed', 'failed', now(), now()),
				('emails', 'backoff', 'retry', now() + interval '1 hour', now()), ('emails', 'due', 'retry', now(), now())`
		for policy, queued := range map[string]int64{"standard": 23, "singleton": 6, "stately": 6, "key_strict_fifo": 4} {
			depth := emails(t, open(t, policy, jobs), 0)
			assert.Equal(t, [3]int64{queued, 1, 23 - queued}, [3]int64{depth.Queued, depth.Running, depth.Other["blocked"]}, policy)
		}
	})

	t.Run("a capped count keeps the age", func(t *testing.T) {
		store := open(t, "standard", `INSERT INTO job (name, state, start_after)
			SELECT 'emails', state, now() - n * interval '1 hour' FROM generate_series(1, 9) AS n, unnest('{created,retry}'::job_state[]) AS state`)
		depth := emails(t, store, 5)
		assert.EqualValues(t, 5, depth.Queued)
		assert.True(t, depth.QueuedCapped)
		assertAge(t, 9*time.Hour, depth.OldestQueued)
		assert.False(t, emails(t, store, 19).QueuedCapped)
	})

	t.Run("a failed or cancelled attempt has ended", func(t *testing.T) {
		store := open(t, "standard", "")
		source := store.source(t, sqlsource.PgBossConfig{})
		assertEnded(t, source, 0)
		execute(t, store.db, `INSERT INTO job (name, state, started_on, completed_on) VALUES
			('emails', 'failed', now(), now()), ('emails', 'cancelled', now(), now()), ('emails', 'cancelled', now() - interval '1 min', now())`)
		assertEnded(t, source, 2, "the last was cancelled as it waited for a retry")
	})

	t.Run("a paused queue adds nothing", func(t *testing.T) {
		depth := emails(t, open(t, "standard", `UPDATE queue SET paused_on = now();
			INSERT INTO job (name, start_after) VALUES ('emails', now() - interval '1 hour'), ('emails', now() + interval '1 min')`), 0)
		assert.Equal(t, core.QueueDepth{Queue: "emails", Pool: "emails", Other: paused(1), EndedKnown: true}, depth)
	})

	t.Run("jobs that are due soon", func(t *testing.T) {
		depth := emails(t, open(t, "standard", `INSERT INTO job (name, state, start_after)
			SELECT 'emails', state, now() + interval '295 s' FROM unnest('{created,retry,cancelled}'::job_state[]) AS state`), 0)
		assert.Equal(t, []core.DueJobs{{In: 5 * time.Minute, Jobs: 2}}, depth.Due)
	})

	t.Run("a short job holds its slot for the polling interval", func(t *testing.T) {
		const jobs = `INSERT INTO job (name, state, started_on, completed_on) VALUES ('emails', 'completed', now(), now() + interval '20 ms');`
		for work, want := range map[string]core.QueueDepth{
			`"pollingIntervalSeconds": 60`:                                          {Running: 1, JobDuration: time.Minute},
			`"pollingIntervalSeconds": 60, "options": {"burstWhenBatchFull": true}`: {JobDuration: 20 * time.Millisecond},
		} {
			depth := emails(t, open(t, "standard", jobs+`INSERT INTO instance (workers) VALUES ('[{"queue": "emails", `+work+`}]')`), 0)
			assert.Equal(t, want, core.QueueDepth{Running: depth.Running, JobDuration: depth.JobDuration}, work)
		}
	})

	t.Run("workers", func(t *testing.T) {
		const both = `'[{"queue": "emails", "localConcurrency": 2, "batchSize": 5}, {"queue": "reports", "localConcurrency": 1}]'`
		store := open(t, "standard", `INSERT INTO instance (workers, heartbeat_on) VALUES (`+both+`, now()), (`+both+`, now() - interval '2 min'), ('[]', now())`)
		source := store.source(t, sqlsource.PgBossConfig{Queues: []string{"emails"}})
		assert.Equal(t, map[string]core.QueueDepth{
			"emails":  {Queue: "emails", Pool: "emails", Workers: 1, WorkersKnown: true, Slots: 10, ServedWith: []string{"reports"}, EndedKnown: true},
			"reports": {Queue: "reports", Pool: "reports", Workers: 1, WorkersKnown: true, Slots: 1, ServedWith: []string{"emails"}, EndedKnown: true},
		}, depthsOf(t, source))
		for _, row := range []string{`'[]', now()`, `'{"queue": "emails"}', DEFAULT`, `'[{"name": "emails"}]', DEFAULT`, `'[{"queue": 7}]', DEFAULT`} {
			execute(t, store.db, `DELETE FROM instance WHERE id > 3; INSERT INTO instance (workers, started_on) VALUES (`+row+`)`)
			depths := depthsOf(t, source)
			assert.False(t, depths["emails"].WorkersKnown, row)
			assert.Contains(t, depths, "reports", row)
		}
	})

	t.Run("queues", func(t *testing.T) {
		store := open(t, "standard", `INSERT INTO queue VALUES ('__pgboss__send-it'); UPDATE queue SET dead_letter = 'unused' WHERE name = 'emails'`)
		all, named := store.source(t, sqlsource.PgBossConfig{}), store.source(t, sqlsource.PgBossConfig{Queues: []string{"unused"}})
		assert.Len(t, depthsOf(t, all), 3)
		assert.Contains(t, doubtsOf(t, all), `Queue "unused" takes dead letters`)
		assert.Len(t, depthsOf(t, named), 1)
		assert.Empty(t, doubtsOf(t, named))
		awaitFailure(t, store.source(t, sqlsource.PgBossConfig{Queues: []string{"emails", `email'"`}}), `pg-boss has no queue "email'\""`)
	})

	t.Run("versions", func(t *testing.T) {
		store := open(t, "standard", `INSERT INTO job (name, state, started_on) VALUES ('emails', 'active', now()), ('emails', 'active', now() - interval '1 hour')`)
		source := store.source(t, sqlsource.PgBossConfig{})
		for _, c := range []struct{ change, doubt string }{
			{`49; ALTER TABLE instance DROP workers`, "newer than"},
			{`30; DROP TABLE instance; ALTER TABLE queue DROP paused_on; ALTER TABLE job DROP blocked`, "older than"},
			{`25; ALTER TABLE job DROP heartbeat_on, DROP heartbeat_seconds`, "older than"},
			{`24; ALTER TABLE job DROP expire_seconds, ADD expire_in interval DEFAULT '15 min'`, "older than"},
		} {
			execute(t, store.db, "UPDATE version SET version = "+c.change)
			depth := depthsOf(t, source)["emails"]
			assert.Equal(t, [2]int64{1, 1}, [2]int64{depth.Queued, depth.Running}, c.change)
			assert.Contains(t, doubtsOf(t, source), c.doubt)
		}
		for _, change := range []string{"20", "99"} {
			execute(t, store.db, "UPDATE version SET version = "+change)
			awaitFailure(t, source, "this version of pg-boss is not supported")
		}
	})

	t.Run("a wrong schema or a missing right is an error", func(t *testing.T) {
		store := open(t, "standard", `CREATE USER reader PASSWORD 'reader'`)
		owner := store.db
		store.db = openSQL(t, asReader(url))
		awaitFailure(t, store.source(t, sqlsource.PgBossConfig{}), "SELECT on its tables job, queue and version")
		execute(t, owner, `GRANT USAGE ON SCHEMA `+store.schema+` TO reader; GRANT SELECT ON job, queue, version TO reader`)
		assert.Contains(t, doubtsOf(t, store.source(t, sqlsource.PgBossConfig{})), "Give this user SELECT on the table instance")
		execute(t, owner, `GRANT SELECT ON instance TO reader`)
		assert.Empty(t, doubtsOf(t, store.source(t, sqlsource.PgBossConfig{})))
		store.schema = "misspelt"
		awaitFailure(t, store.source(t, sqlsource.PgBossConfig{}), `schema "misspelt" has no tables of pg-boss`)
	})
}
