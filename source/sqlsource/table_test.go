package sqlsource_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/source/sqlsource"
)

// tableStore is the examples' table, read by the examples' query.
type tableStore struct {
	schemaStore
	query string
}

func openTable(t *testing.T, url string) tableStore {
	file := func(name string) string {
		text, err := os.ReadFile(filepath.Join(testenv.Root(t), "examples", "internal", "jobs", name))
		require.NoError(t, err)
		return string(text)
	}
	return tableStore{openSchema(t, url, file("schema.sql")), file("depth.sql")}
}

func (s tableStore) NewSource() (core.Source, error) {
	return sqlsource.New(s.db, sqlsource.Config{Query: s.query})
}

func (s tableStore) Enqueue(ctx context.Context, queue string, delay time.Duration) error {
	return s.exec(ctx, `INSERT INTO jobs (queue, run_at) VALUES ($1, now() + $2::interval)`, queue, delay)
}

func (s tableStore) Claim(ctx context.Context, queue string) (id string, err error) {
	err = s.db.QueryRowContext(ctx, `
		UPDATE jobs SET state = 'running', run_at = now() + interval '5 minutes' WHERE id = (
			SELECT id FROM jobs WHERE queue = $1 AND state <> 'done' AND run_at <= now() ORDER BY run_at LIMIT 1 FOR UPDATE SKIP LOCKED)
		RETURNING id`, queue).Scan(&id)
	return id, err
}

func (s tableStore) Finish(ctx context.Context, _, id string) error {
	return s.exec(ctx, `UPDATE jobs SET state = 'done' WHERE id = $1`, id)
}

func (s tableStore) Abandon(ctx context.Context, _, id string) error {
	return s.exec(ctx, `UPDATE jobs SET run_at = now() WHERE id = $1`, id)
}

func (s tableStore) Purge(ctx context.Context, queue string) error {
	return s.exec(ctx, `DELETE FROM jobs WHERE queue = $1 AND state = 'queued'`, queue)
}

func (s tableStore) Elapse(ctx context.Context, d time.Duration) error {
	return s.exec(ctx, `UPDATE jobs SET run_at = run_at - $1::interval`, d)
}

func TestTablePassesTheSuiteAndCountsEndedJobs(t *testing.T) {
	url := testenv.Postgres(t)
	coretest.RunSourceSuite(t, coretest.SourceLimits{}, func(t *testing.T, _ []string) coretest.SourceStore { return openTable(t, url) })

	store := openTable(t, url)
	require.NoError(t, store.Enqueue(t.Context(), "emails", 0))
	source, err := store.NewSource()
	require.NoError(t, err)
	assertEnded(t, source, 0)
}

func TestTableIndexSkipsFinishedJobs(t *testing.T) {
	store := openTable(t, testenv.Postgres(t))
	execute(t, store.db, `INSERT INTO jobs (queue, state)
		SELECT 'emails', CASE WHEN n % 1000 = 0 THEN 'queued' ELSE 'done' END FROM generate_series(1, 100000) AS n`)
	execute(t, store.db, "VACUUM ANALYZE")
	indexed := pagesRead(t, store.db, store.query)
	execute(t, store.db, "DROP INDEX jobs_live")
	assert.Less(t, 50*indexed, pagesRead(t, store.db, store.query))
}

const summaryQuery = `
	SELECT queue, CASE WHEN taken_at > now() - interval '30 seconds' THEN queued END AS queued, running, oldest_seconds
	FROM depths`

func TestStaleSummaryFailsTheRead(t *testing.T) {
	store := openTable(t, testenv.Postgres(t))
	execute(t, store.db, `CREATE MATERIALIZED VIEW depths AS SELECT *, now() AS taken_at FROM (`+store.query+`) AS d
		UNION ALL SELECT '', 0, 0, NULL, 0, now();
		CREATE UNIQUE INDEX ON depths (queue)`)
	source, err := sqlsource.New(store.db, sqlsource.Config{Query: summaryQuery})
	require.NoError(t, err)
	require.NoError(t, store.Enqueue(t.Context(), "emails", 0))
	execute(t, store.db, "REFRESH MATERIALIZED VIEW CONCURRENTLY depths")
	assert.EqualValues(t, 1, depthsOf(t, source)["emails"].Queued)

	// A summary taken a minute ago, of a table that was empty then.
	execute(t, store.db, "DELETE FROM jobs; REFRESH MATERIALIZED VIEW depths; ALTER MATERIALIZED VIEW depths RENAME TO fresh")
	execute(t, store.db, `CREATE VIEW depths AS
		SELECT queue, queued, running, oldest_seconds, taken_at - interval '1 minute' AS taken_at FROM fresh`)
	_, err = source.Depth(t.Context())
	assert.ErrorContains(t, err, "is NULL")
}
