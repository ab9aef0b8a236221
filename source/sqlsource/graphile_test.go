package sqlsource_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/source/sqlsource"
)

// graphileTable has only the columns that the source reads. e2e/live/pgjobs has the library make and fill its own.
const graphileTable = `
	CREATE TABLE jobs (
		id serial, task_identifier text, queue_name text, priority smallint DEFAULT 0, run_at timestamptz DEFAULT now(),
		attempts smallint DEFAULT 0, max_attempts smallint DEFAULT 25, locked_at timestamptz, locked_by text)`

type graphileStore struct{ schemaStore }

func (s graphileStore) NewSource() (core.Source, error) {
	return sqlsource.NewGraphile(s.db, sqlsource.GraphileConfig{Schema: s.schema})
}

func (s graphileStore) source(t *testing.T, config sqlsource.GraphileConfig) core.Source {
	config.Schema = s.schema
	source, err := sqlsource.NewGraphile(s.db, config)
	require.NoError(t, err)
	return source
}

func (s graphileStore) Enqueue(ctx context.Context, task string, delay time.Duration) error {
	return s.exec(ctx, `INSERT INTO jobs (task_identifier, run_at) VALUES ($1, now() + $2)`, task, delay)
}

func (s graphileStore) Claim(ctx context.Context, task string) (id string, err error) {
	err = s.db.QueryRowContext(ctx, `
		UPDATE jobs SET locked_at = now(), locked_by = 'pool', attempts = attempts + 1 WHERE id = (
			SELECT id FROM jobs WHERE task_identifier = $1 AND run_at <= now() AND (locked_at > now() - interval '4 hours') IS NOT true
			ORDER BY run_at LIMIT 1 FOR UPDATE SKIP LOCKED)
		RETURNING id`, task).Scan(&id)
	return id, err
}

func (s graphileStore) Finish(ctx context.Context, _, id string) error {
	return s.exec(ctx, `DELETE FROM jobs WHERE id = $1`, id)
}

func (s graphileStore) Abandon(ctx context.Context, _, id string) error {
	return s.exec(ctx, `UPDATE jobs SET locked_at = now() - interval '4 hours' WHERE id = $1`, id)
}

func (s graphileStore) Purge(ctx context.Context, task string) error {
	return s.exec(ctx, `DELETE FROM jobs WHERE task_identifier = $1 AND locked_at IS NULL`, task)
}

func (s graphileStore) Elapse(ctx context.Context, d time.Duration) error {
	return s.exec(ctx, `UPDATE jobs SET run_at = run_at - $1::interval`, d)
}

func TestGraphile(t *testing.T) {
	t.Parallel()
	url := testenv.Postgres(t)
	open := func(t *testing.T, jobs string) graphileStore {
		return graphileStore{openSchema(t, url, graphileTable+";"+jobs)}
	}
	// counts gives each task's queued, running and blocked jobs.
	counts := func(t *testing.T, source core.Source) map[string][3]int64 {
		all := map[string][3]int64{}
		for task, depth := range depthsOf(t, source) {
			all[task] = [3]int64{depth.Queued, depth.Running, depth.Other["blocked"]}
		}
		return all
	}

	t.Run("passes the suite", func(t *testing.T) {
		coretest.RunSourceSuite(t, coretest.SourceLimits{}, func(t *testing.T, _ []string) coretest.SourceStore { return open(t, "") })
	})

	t.Run("a job with no attempts left counts only while it runs", func(t *testing.T) {
		source := open(t, `INSERT INTO jobs (task_identifier, attempts, run_at, locked_at, locked_by) VALUES
			('emails', 25, '2001-01-01', NULL, NULL), ('emails', 25, '2001-01-01', now(), 'live'),
			('emails', 25, '2001-01-01', now() - interval '9 hours', 'dead'), ('emails', 1, '2001-01-01', now() - interval '5 hours', 'dead')`,
		).source(t, sqlsource.GraphileConfig{})
		assert.Equal(t, map[string][3]int64{"emails": {1, 1, 0}}, counts(t, source))
		assertAge(t, time.Hour, depthsOf(t, source)["emails"].OldestQueued)
	})

	t.Run("a named queue has one job at a time", func(t *testing.T) {
		store := open(t, `
			INSERT INTO jobs (task_identifier, queue_name) SELECT 'emails', name FROM unnest('{free,busy,shared}'::text[]) AS name, generate_series(1, 3);
			INSERT INTO jobs (task_identifier, queue_name, priority, locked_at, locked_by) VALUES
				('reports', 'busy', 9, now(), 'live'), ('reports', 'shared', -1, NULL, NULL)`)
		assert.Equal(t, map[string][3]int64{"emails": {1, 0, 8}, "reports": {1, 1, 0}}, counts(t, store.source(t, sqlsource.GraphileConfig{})))
		assert.Equal(t, map[string][3]int64{"emails": {2, 0, 7}}, counts(t, store.source(t, sqlsource.GraphileConfig{Tasks: []string{"emails", "misspelt"}})),
			"a worker passes over a task that it does not have")
	})

	t.Run("jobs that are due soon", func(t *testing.T) {
		source := open(t, `INSERT INTO jobs (task_identifier, queue_name, run_at)
			SELECT task, name, now() + interval '295 s' FROM unnest('{emails,emails,reports}'::text[], '{NULL,serial,NULL}'::text[]) AS job (task, name)`,
		).source(t, sqlsource.GraphileConfig{Tasks: []string{"emails"}})
		assert.Equal(t, map[string]core.QueueDepth{
			"emails": {Queue: "emails", Other: map[string]int64{"blocked": 0}, Due: []core.DueJobs{{In: 5 * time.Minute, Jobs: 1}}},
		}, depthsOf(t, source))
	})

	t.Run("prefetched jobs are queued", func(t *testing.T) {
		store := open(t, `INSERT INTO jobs (task_identifier, locked_by, locked_at, run_at)
			SELECT 'emails', pool, now(), now() - n * interval '1 hour' FROM (VALUES ('a', 5), ('b', 1)) AS pools (pool, jobs), generate_series(1, jobs) AS n`)
		assert.Equal(t, map[string][3]int64{"emails": {0, 6, 0}}, counts(t, store.source(t, sqlsource.GraphileConfig{})))
		source := store.source(t, sqlsource.GraphileConfig{ConcurrentJobs: 2})
		assert.Equal(t, map[string][3]int64{"emails": {3, 3, 0}}, counts(t, source))
		assertAge(t, 3*time.Hour, depthsOf(t, source)["emails"].OldestQueued)
	})

	t.Run("a wrong schema, version or right is an error", func(t *testing.T) {
		store := open(t, `CREATE USER reader PASSWORD 'reader'; ALTER TABLE jobs DROP task_identifier`)
		awaitFailure(t, store.source(t, sqlsource.GraphileConfig{}), "this version of Graphile Worker is not supported: use 0.16 or later")
		store.db = openSQL(t, asReader(url))
		awaitFailure(t, store.source(t, sqlsource.GraphileConfig{}), "SELECT on its view jobs")
		store.schema = `mis"spelt`
		awaitFailure(t, store.source(t, sqlsource.GraphileConfig{}), "has no tables of Graphile Worker")
	})
}
