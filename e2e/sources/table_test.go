package sources

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/source/sqlsource"
)

const jobsSchema = `
	CREATE TABLE jobs (
		id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
		queue   text NOT NULL,
		state   text NOT NULL DEFAULT 'queued', -- queued, running or done
		run_at  timestamptz NOT NULL DEFAULT now(),
		payload text NOT NULL DEFAULT ''
	);
	CREATE INDEX jobs_live ON jobs (queue, run_at) INCLUDE (state) WHERE state <> 'done'`

const depthQuery = `
	SELECT queue,
	       count(*) FILTER (WHERE run_at <= now()) AS queued,
	       count(*) FILTER (WHERE run_at > now() AND state = 'running') AS running,
	       extract(epoch FROM now() - min(run_at)) AS oldest_seconds
	FROM jobs
	WHERE state <> 'done'
	GROUP BY queue`

const claimQuery = `
	WITH next AS (
		SELECT id, run_at FROM jobs
		WHERE queue = $1 AND state <> 'done' AND run_at <= now()
		ORDER BY run_at LIMIT 1
		FOR UPDATE SKIP LOCKED
	)
	UPDATE jobs SET state = 'running', run_at = now() + interval '5 minutes'
	FROM next WHERE jobs.id = next.id
	RETURNING jobs.id, payload, extract(epoch FROM now() - next.run_at)`

const finishQuery = `UPDATE jobs SET state = 'done' WHERE id = $1`

func poll(ctx context.Context, db *sql.DB, worker *core.Worker, queue string, handle func(context.Context, string) error) {
	var jobs sync.WaitGroup
	defer jobs.Wait()
	for {
		slot, err := worker.Reserve(ctx)
		if err != nil {
			return // ctx has ended
		}
		var id, payload string
		var readySeconds float64
		if err := db.QueryRowContext(ctx, claimQuery, queue).Scan(&id, &payload, &readySeconds); err != nil {
			slot.Release()
			if !errors.Is(err, sql.ErrNoRows) && ctx.Err() == nil {
				slog.Warn("claiming a job", "error", err)
			}
			select {
			case <-ctx.Done():
			case <-time.After(time.Second):
			}
			continue
		}
		job := core.Job{Kind: "send", Queue: queue, ReadyAge: time.Duration(readySeconds * 1e9), HasReadyAge: true}
		jobs.Go(func() {
			// A claimed job may finish during shutdown, but must not outlast its lease.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 4*time.Minute)
			defer cancel()
			err := slot.Do(ctx, job, func(ctx context.Context) error {
				if err := handle(ctx, payload); err != nil {
					return err
				}
				_, err := db.ExecContext(ctx, finishQuery, id)
				return err
			})
			if err != nil {
				slog.Warn("the job runs again when its lease ends", "id", id, "error", err)
			}
		})
	}
}

type tableStore struct {
	db    *sql.DB
	query string
}

func openTable(t *testing.T, url string) tableStore {
	return openTableOf(t, url, jobsSchema, depthQuery)
}

func openTableOf(t *testing.T, url, tables, query string) tableStore {
	schema := "s" + strings.ToLower(rand.Text())
	_, db := connect(t, url, schema)
	execute(t, db, "CREATE SCHEMA "+schema+";"+tables)
	return tableStore{db, query}
}

func (s tableStore) NewSource() (core.Source, error) {
	return sqlsource.New(s.db, sqlsource.Config{Query: s.query})
}

func (s tableStore) exec(ctx context.Context, statement string, args ...any) error {
	_, err := s.db.ExecContext(ctx, statement, args...)
	return err
}

func (s tableStore) Enqueue(ctx context.Context, queue string, delay time.Duration) error {
	return s.exec(ctx, `INSERT INTO jobs (queue, run_at) VALUES ($1, now() + $2::interval)`, queue, delay)
}

func (s tableStore) Claim(ctx context.Context, queue string) (id string, err error) {
	err = s.db.QueryRowContext(ctx, claimQuery, queue).Scan(&id, new(string), new(float64))
	return id, err
}

func (s tableStore) Finish(ctx context.Context, _, id string) error {
	return s.exec(ctx, finishQuery, id)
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

func TestTablePassesTheSuite(t *testing.T) {
	url := testenv.Postgres(t)
	coretest.RunSourceSuite(t, coretest.SourceLimits{}, func(t *testing.T, _ []string) coretest.SourceStore {
		return openTable(t, url)
	})
}

func TestTheExamplesTablePassesTheSuiteAndCountsEndedJobs(t *testing.T) {
	url := testenv.Postgres(t)
	file := func(name string) string {
		text, err := os.ReadFile(filepath.Join(testenv.Root(t), "examples", "internal", "jobs", name))
		require.NoError(t, err)
		return string(text)
	}
	open := func(t *testing.T, _ []string) coretest.SourceStore {
		return openTableOf(t, url, file("schema.sql"), file("depth.sql"))
	}
	coretest.RunSourceSuite(t, coretest.SourceLimits{}, open)

	store := open(t, nil)
	require.NoError(t, store.Enqueue(t.Context(), "emails", 0))
	source, err := store.NewSource()
	require.NoError(t, err)
	assertEnded(t, source, 0)
}

func TestTablePollLoopClaimsOnlyWhatItCanRun(t *testing.T) {
	const jobs = 20
	store := openTable(t, testenv.Postgres(t))
	execute(t, store.db, `INSERT INTO jobs (queue, run_at, payload)
		SELECT 'emails', now() - interval '1 hour', n FROM generate_series(1, $1::int) AS n`, jobs)
	source, err := store.NewSource()
	require.NoError(t, err)

	held, handled := make(gate), make(chan string, 2*jobs)
	release := sync.OnceFunc(func() { close(held) })
	var loops sync.WaitGroup
	t.Cleanup(loops.Wait)
	defer release()
	start := func(slots int) *core.Sampler {
		sampler := newSampler(t, core.Config{Fleet: "mailers", Slots: slots, Source: source})
		loops.Go(func() {
			poll(t.Context(), store.db, sampler.Worker(), "emails", func(ctx context.Context, payload string) error {
				handled <- payload
				return held.wait(ctx)
			})
		})
		return sampler
	}
	first, second := start(3), start(5)
	ages := readyAges(first.Worker())
	awaitLoad(t, first, load{queued: 12, running: 8, busy: 3})
	awaitLoad(t, second, load{queued: 12, running: 8, busy: 5})
	assert.Zero(t, first.Worker().Stats().Waiting, "waiting to poll is not demand")

	release()
	awaitLoad(t, first, load{})
	awaitLoad(t, second, load{})
	assertAge(t, time.Hour, receive(t, ages))
	var want, got []string
	for n := range jobs {
		want, got = append(want, strconv.Itoa(n+1)), append(got, receive(t, handled))
	}
	assert.ElementsMatch(t, want, got)
	assert.Empty(t, handled)
}

func TestTableIndexSkipsFinishedJobs(t *testing.T) {
	store := openTable(t, testenv.Postgres(t))
	execute(t, store.db, `INSERT INTO jobs (queue, state)
		SELECT 'emails', CASE WHEN n % 1000 = 0 THEN 'queued' ELSE 'done' END FROM generate_series(1, 100000) AS n`)
	execute(t, store.db, "VACUUM ANALYZE jobs")
	indexed := pagesRead(t, store.db, depthQuery)
	execute(t, store.db, "DROP INDEX jobs_live")
	assert.Less(t, 50*indexed, pagesRead(t, store.db, depthQuery))
}

// This is why the table needs a state column.
func TestTableRowHeldOnlyByALockLooksQueued(t *testing.T) {
	store := openTable(t, testenv.Postgres(t))
	require.NoError(t, store.Enqueue(t.Context(), "emails", 0))
	tx, err := store.db.Begin()
	require.NoError(t, err)
	defer func() { assert.NoError(t, tx.Rollback()) }()
	require.NoError(t, tx.QueryRow(`SELECT id FROM jobs FOR UPDATE SKIP LOCKED`).Scan(new(int)))

	source, err := store.NewSource()
	require.NoError(t, err)
	assert.EqualValues(t, 1, depthsOf(t, source)["emails"].Queued)
}

const summarySchema = `CREATE MATERIALIZED VIEW depths AS SELECT *, now() AS taken_at FROM (` + depthQuery + `) AS d
	UNION ALL SELECT '', 0, 0, NULL, now();
	CREATE UNIQUE INDEX ON depths (queue)`

const summaryQuery = `
	SELECT queue, CASE WHEN taken_at > now() - interval '30 seconds' THEN queued END AS queued, running, oldest_seconds
	FROM depths`

func TestStaleSummaryFailsTheRead(t *testing.T) {
	store := openTable(t, testenv.Postgres(t))
	execute(t, store.db, summarySchema)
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
