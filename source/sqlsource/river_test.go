package sqlsource_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/source/sqlsource"
)

// riverTables has only the columns and indexes that the source reads, in rows as wide as River's.
// middleware/river has River make and fill its own.
const riverTables = `
	CREATE TYPE river_job_state AS ENUM ('available', 'cancelled', 'completed', 'discarded', 'pending', 'retryable', 'running', 'scheduled');
	CREATE TABLE river_job (
		id bigserial PRIMARY KEY, state river_job_state NOT NULL DEFAULT 'available', queue text NOT NULL, priority smallint NOT NULL DEFAULT 1,
		scheduled_at timestamptz NOT NULL DEFAULT now(), attempted_at timestamptz, finalized_at timestamptz,
		rest text DEFAULT repeat('x', 100));
	CREATE INDEX ON river_job (state, finalized_at) WHERE finalized_at IS NOT NULL;
	CREATE INDEX ON river_job (state, queue, priority, scheduled_at, id);
	CREATE TABLE river_queue (name text PRIMARY KEY, paused_at timestamptz);
	CREATE UNLOGGED TABLE river_leader (expires_at timestamptz NOT NULL)`

type riverStore struct {
	schemaStore
	maxQueued int
}

// openRiver makes the tables on the default search path.
func openRiver(t testing.TB, url string) riverStore {
	_, db := connect(t, url, "public")
	execute(t, db, riverTables)
	return riverStore{schemaStore: schemaStore{db: db}}
}

func (s riverStore) NewSource() (core.Source, error) {
	return sqlsource.NewRiver(s.db, sqlsource.RiverConfig{Schema: s.schema, MaxQueued: s.maxQueued})
}

func (s riverStore) source(t testing.TB, maxQueued int) core.Source {
	s.maxQueued = maxQueued
	source, err := s.NewSource()
	require.NoError(t, err)
	return source
}

func (s riverStore) Enqueue(ctx context.Context, queue string, delay time.Duration) error {
	state := "available"
	if delay != 0 {
		state = "scheduled"
	}
	return s.exec(ctx, `INSERT INTO river_job (queue, state, scheduled_at) VALUES ($1, $2, now() + $3)`, queue, state, delay)
}

func (s riverStore) Claim(ctx context.Context, queue string) (id string, err error) {
	err = s.db.QueryRowContext(ctx, `
		UPDATE river_job SET state = 'running', attempted_at = now() WHERE id = (
			SELECT id FROM river_job WHERE queue = $1 AND state IN ('available', 'scheduled', 'retryable') AND scheduled_at <= now()
			ORDER BY scheduled_at LIMIT 1 FOR UPDATE SKIP LOCKED)
		RETURNING id`, queue).Scan(&id)
	return id, err
}

func (s riverStore) update(ctx context.Context, clauses string, args ...any) error {
	return s.exec(ctx, "UPDATE river_job "+clauses, args...)
}

func (s riverStore) Finish(ctx context.Context, _, id string) error {
	return s.update(ctx, `SET state = 'completed', finalized_at = now() WHERE id = $1`, id)
}

// Abandon leaves the job as River's rescuer does.
func (s riverStore) Abandon(ctx context.Context, _, id string) error {
	return s.update(ctx, `SET state = 'retryable', scheduled_at = now() WHERE id = $1`, id)
}

func (s riverStore) Purge(ctx context.Context, queue string) error {
	return s.exec(ctx, `DELETE FROM river_job WHERE queue = $1 AND state = 'available'`, queue)
}

func (s riverStore) Elapse(ctx context.Context, d time.Duration) error {
	return s.update(ctx, `SET scheduled_at = scheduled_at - $1::interval`, d)
}

// add inserts jobs whose scheduled_at, and any finalized_at, is about age ago. A negative age is in the future.
func (s riverStore) add(t testing.TB, jobs int, queue, state string, priority int, age time.Duration) {
	t.Helper()
	execute(t, s.db, `INSERT INTO river_job (queue, state, priority, scheduled_at, finalized_at)
		SELECT $1, '`+state+`', $2, now() - $3::interval + (n - 1) * interval '1 microsecond',
		       CASE WHEN '`+state+`' IN ('completed', 'cancelled', 'discarded') THEN now() - $3::interval END
		FROM generate_series(1, $4::int) AS n`, queue, priority, age, jobs)
}

func TestRiverPassesTheSuite(t *testing.T) {
	url := testenv.Postgres(t)
	for _, maxQueued := range []int{0, 100} {
		t.Run(fmt.Sprint("MaxQueued=", maxQueued), func(t *testing.T) {
			coretest.RunSourceSuite(t, coretest.SourceLimits{}, func(t *testing.T, _ []string) coretest.SourceStore {
				return riverStore{openSchema(t, url, riverTables), maxQueued}
			})
		})
	}
}

func TestRiverJobsPastTheRescueAgeAreQueued(t *testing.T) {
	url := testenv.Postgres(t)
	store := openRiver(t, url)
	for _, age := range []time.Duration{3 * time.Hour, 90 * time.Minute, 59 * time.Minute} {
		require.NoError(t, store.Enqueue(t.Context(), "emails", 0))
		id, err := store.Claim(t.Context(), "emails")
		require.NoError(t, err)
		require.NoError(t, store.update(t.Context(), `SET attempted_at = now() - $2::interval WHERE id = $1`, id, age))
	}
	for config, want := range map[sqlsource.RiverConfig]core.QueueDepth{
		{}:                           {Queued: 2, Running: 1, OldestQueued: 2 * time.Hour},
		{MaxQueued: 1}:               {Queued: 1, QueuedCapped: true, Running: 1, OldestQueued: 2 * time.Hour},
		{RescueAfter: 2 * time.Hour}: {Queued: 1, Running: 2, OldestQueued: time.Hour},
		{RescueAfter: 4 * time.Hour}: {Running: 3},
	} {
		source, err := sqlsource.NewRiver(store.db, config)
		require.NoError(t, err)
		got := depthsOf(t, source)["emails"]
		assertAge(t, want.OldestQueued, got.OldestQueued)
		want.Queue, want.OldestQueued, want.Other, want.EndedKnown, want.Pool = "emails", got.OldestQueued, paused(0), true, "emails"
		assert.Equal(t, want, got, "%+v", config)
	}

	execute(t, store.db, `INSERT INTO river_leader VALUES (now() - interval '1 second')`)
	assert.EqualValues(t, 1, depthsOf(t, store.source(t, 0))["emails"].Running, "the last worker has died")
	execute(t, store.db, `UPDATE river_leader SET expires_at = now() + interval '1 hour'`)
	assert.Equal(t, core.QueueDepth{Queue: "emails", Running: 3, Other: paused(0), EndedKnown: true, Pool: "emails"},
		depthsOf(t, store.source(t, 0))["emails"], "a live worker has seen no need to rescue them")

	execute(t, store.db, `CREATE USER reader PASSWORD 'reader'; GRANT SELECT ON river_job, river_queue TO reader`)
	reader, err := sqlsource.NewRiver(openSQL(t, asReader(url)), sqlsource.RiverConfig{})
	require.NoError(t, err)
	assert.EqualValues(t, 2, depthsOf(t, reader)["emails"].Queued)
	assert.Contains(t, doubtsOf(t, reader), "Give this user SELECT on river_leader")
	execute(t, store.db, `GRANT SELECT ON river_leader TO reader`)
	assert.Zero(t, depthsOf(t, reader)["emails"].Queued)
	assert.Empty(t, doubtsOf(t, reader))
	execute(t, store.db, `ALTER TABLE river_leader DROP expires_at`)
	assert.EqualValues(t, 2, depthsOf(t, reader)["emails"].Queued, "a table that cannot be read fails no read")
}

func TestRiverTellsLengthsAndDueJobsByQueue(t *testing.T) {
	store := openRiver(t, testenv.Postgres(t))
	execute(t, store.db, `INSERT INTO river_job (queue, state, attempted_at, finalized_at) VALUES
		('emails', 'completed', now() - interval '1 s', now()), ('emails', 'completed', now() - interval '3 s', now()),
		('reports', 'completed', now() - interval '1 hour', now())`)
	store.add(t, 3, "emails", "scheduled", 1, -295*time.Second)
	store.add(t, 2, "emails", "retryable", 2, -295*time.Second)
	store.add(t, 9, "emails", "scheduled", 1, -time.Hour)
	for _, maxQueued := range []int{0, 100} {
		depths := depthsOf(t, store.source(t, maxQueued))
		assert.Equal(t, []time.Duration{2 * time.Second, time.Hour}, []time.Duration{depths["emails"].JobDuration, depths["reports"].JobDuration})
		assert.Equal(t, []core.DueJobs{{In: 5 * time.Minute, Jobs: 5}}, depths["emails"].Due)
	}
}

func TestRiverStates(t *testing.T) {
	store := openRiver(t, testenv.Postgres(t))
	for _, queue := range []string{"busy", "held"} {
		store.add(t, 8, queue, "available", 1, time.Hour)
		store.add(t, 4, queue, "scheduled", 2, 2*time.Hour)
		store.add(t, 2, queue, "retryable", 1, time.Hour)
		store.add(t, 1, queue, "available", 4, 3*time.Hour) // the oldest is the last that River would run
		store.add(t, 7, queue, "running", 1, 9*time.Hour)
		for _, state := range []string{"pending", "completed", "cancelled", "discarded"} {
			store.add(t, 100, queue, state, 1, 9*time.Hour)
		}
		for _, state := range []string{"available", "scheduled", "retryable"} {
			store.add(t, 100, queue, state, 1, -time.Hour)
		}
	}
	store.add(t, 3, "small", "retryable", 3, time.Hour)
	execute(t, store.db, `INSERT INTO river_queue VALUES ('held', now()), ('idle', NULL)`)

	for maxQueued, ready := range map[int]int64{0: 15, 1000: 15, 15: 15, 14: 14, 5: 5} {
		depths := depthsOf(t, store.source(t, maxQueued))
		assertAge(t, 3*time.Hour, depths["busy"].OldestQueued)
		assertAge(t, time.Hour, depths["small"].OldestQueued)
		assert.Equal(t, map[string]core.QueueDepth{
			"busy":  {Queue: "busy", Pool: "busy", Queued: ready, QueuedCapped: int64(maxQueued) == ready, Running: 7, OldestQueued: depths["busy"].OldestQueued, Other: paused(0), EndedKnown: true},
			"small": {Queue: "small", Pool: "small", Queued: 3, OldestQueued: depths["small"].OldestQueued, Other: paused(0), EndedKnown: true},
			"held":  {Queue: "held", Pool: "held", Running: 7, Other: paused(ready), EndedKnown: true},
			"idle":  {Queue: "idle", Pool: "idle", Other: paused(0), EndedKnown: true},
		}, depths, "MaxQueued %d", maxQueued)
	}

	execute(t, store.db, `UPDATE river_queue SET paused_at = NULL`)
	assert.EqualValues(t, 15, depthsOf(t, store.source(t, 0))["held"].Queued)

	store.schema = "misspelt"
	_, err := store.source(t, 0).Depth(t.Context())
	assert.ErrorContains(t, err, `"misspelt.river_job" does not exist`)
}

func TestRiverEnded(t *testing.T) {
	store := openRiver(t, testenv.Postgres(t))
	execute(t, store.db, `INSERT INTO river_queue VALUES ('emails')`)
	store.add(t, 100, "emails", "completed", 1, time.Hour)
	source := store.source(t, 0)
	assertEnded(t, source, 0, "history is not read")

	store.add(t, 3, "emails", "completed", 1, 0)
	assertEnded(t, source, 3)
	store.add(t, 2, "emails", "completed", 1, 5*time.Second)
	assertEnded(t, source, 5, "a batch that was stamped before the last read, and committed after it")
	store.add(t, 1, "emails", "completed", 1, -time.Minute)
	assertEnded(t, source, 6, "a worker whose clock is ahead")

	// These leave the overlap of two reads while the test looks on.
	store.add(t, 4, "emails", "completed", 1, 8*time.Second)
	for until := time.Now().Add(2500 * time.Millisecond); time.Now().Before(until); time.Sleep(100 * time.Millisecond) {
		assertEnded(t, source, 10, "no job counts twice")
	}

	execute(t, store.db, "DELETE FROM river_job")
	assertEnded(t, source, 10, "the cleaner takes nothing away")
	store.add(t, 1, "emails", "completed", 1, 0)
	assertEnded(t, source, 11)

	for range 3 {
		require.NoError(t, store.Enqueue(t.Context(), "emails", 0))
	}
	discarded, err := store.Claim(t.Context(), "emails")
	require.NoError(t, err)
	retried, err := store.Claim(t.Context(), "emails")
	require.NoError(t, err)
	require.NoError(t, store.Abandon(t.Context(), "emails", retried))
	require.NoError(t, store.update(t.Context(), `SET state = 'discarded', finalized_at = now() WHERE id = $1`, discarded))
	require.NoError(t, store.update(t.Context(), `SET state = 'cancelled', finalized_at = now() WHERE finalized_at IS NULL`))
	assertEnded(t, source, 12, "a job that is cancelled as it waits ends no attempt")
}
