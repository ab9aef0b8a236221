package sources

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/riverqueue/river/rivertype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/source/sqlsource"
)

type riverArgs struct{ Action string }

func (riverArgs) Kind() string { return "send" }

// riverStore is River's own tables, in a schema of their own. Its client runs no workers.
type riverStore struct {
	db     *sql.DB
	driver *riverpgxv5.Driver
	client *river.Client[pgx.Tx]
	config sqlsource.RiverConfig
	jobs   string // the table's qualified name
}

func openRiver(t testing.TB, url string, config sqlsource.RiverConfig) *riverStore {
	pool, db := connect(t, url, "public")
	s := &riverStore{db: db, driver: riverpgxv5.New(pool), config: config, jobs: "river_job"}
	if config.Schema != "" {
		execute(t, db, "CREATE SCHEMA "+pgx.Identifier{config.Schema}.Sanitize())
		s.jobs = pgx.Identifier{config.Schema, "river_job"}.Sanitize()
	}
	migrator, err := rivermigrate.New(s.driver, &rivermigrate.Config{Schema: config.Schema, Logger: quiet})
	require.NoError(t, err)
	_, err = migrator.Migrate(t.Context(), rivermigrate.DirectionUp, nil)
	require.NoError(t, err)
	s.client, err = river.NewClient(s.driver, &river.Config{Schema: config.Schema, Logger: quiet})
	require.NoError(t, err)
	return s
}

func (s *riverStore) NewSource() (core.Source, error) { return sqlsource.NewRiver(s.db, s.config) }

func (s *riverStore) source(t testing.TB, maxQueued int) core.Source {
	source, err := sqlsource.NewRiver(s.db, sqlsource.RiverConfig{Schema: s.config.Schema, MaxQueued: maxQueued})
	require.NoError(t, err)
	return source
}

func (s *riverStore) Enqueue(ctx context.Context, queue string, delay time.Duration) error {
	opts := &river.InsertOpts{Queue: queue}
	if delay != 0 {
		opts.ScheduledAt = time.Now().Add(delay)
	}
	_, err := s.client.Insert(ctx, riverArgs{}, opts)
	return err
}

// Claim runs River's own scheduler and fetch queries, one job at a time.
func (s *riverStore) Claim(ctx context.Context, queue string) (string, error) {
	executor := s.driver.GetExecutor()
	if _, err := executor.JobSchedule(ctx, &riverdriver.JobScheduleParams{Max: 100, Schema: s.config.Schema}); err != nil {
		return "", err
	}
	claimed, err := executor.JobGetAvailable(ctx, &riverdriver.JobGetAvailableParams{
		ClientID: "test", MaxAttemptedBy: 100, MaxToLock: 1, Queue: queue, Schema: s.config.Schema,
	})
	if err != nil {
		return "", err
	}
	if len(claimed.Jobs) == 0 {
		return "", errors.New("River found no job")
	}
	return strconv.FormatInt(claimed.Jobs[0].ID, 10), nil
}

func (s *riverStore) update(ctx context.Context, clauses string, args ...any) error {
	_, err := s.db.ExecContext(ctx, "UPDATE "+s.jobs+" "+clauses, args...)
	return err
}

func (s *riverStore) Finish(ctx context.Context, _, id string) error {
	return s.update(ctx, `SET state = 'completed', finalized_at = now() WHERE id = $1`, id)
}

// Abandon leaves the job as River's rescuer does.
func (s *riverStore) Abandon(ctx context.Context, _, id string) error {
	return s.update(ctx, `SET state = 'retryable', scheduled_at = now() WHERE id = $1`, id)
}

func (s *riverStore) Purge(ctx context.Context, queue string) error {
	_, err := s.client.JobDeleteMany(ctx, river.NewJobDeleteManyParams().Queues(queue).States(rivertype.JobStateAvailable))
	return err
}

func (s *riverStore) Elapse(ctx context.Context, d time.Duration) error {
	return s.update(ctx, `SET scheduled_at = scheduled_at - $1::interval, created_at = created_at - $1::interval`, d)
}

// add inserts jobs whose scheduled_at, and any finalized_at, is about age ago. A negative age is in the future.
func (s *riverStore) add(t testing.TB, jobs int, queue, state string, priority int, age time.Duration) {
	t.Helper()
	execute(t, s.db, `INSERT INTO `+s.jobs+` (kind, args, max_attempts, queue, state, priority, scheduled_at, finalized_at)
		SELECT 'send', '{}', 25, $1, '`+state+`', $2, now() - $3::interval + (n - 1) * interval '1 microsecond',
		       CASE WHEN '`+state+`' IN ('completed', 'cancelled', 'discarded') THEN now() - $3::interval END
		FROM generate_series(1, $4::int) AS n`, queue, priority, age, jobs)
}

func TestRiverPassesTheSuite(t *testing.T) {
	url := testenv.Postgres(t)
	for _, maxQueued := range []int{0, 100} {
		t.Run(fmt.Sprint("MaxQueued=", maxQueued), func(t *testing.T) {
			coretest.RunSourceSuite(t, coretest.SourceLimits{}, func(t *testing.T, _ []string) coretest.SourceStore {
				return openRiver(t, url, sqlsource.RiverConfig{Schema: "River_" + rand.Text(), MaxQueued: maxQueued})
			})
		})
	}
}

func TestRiverJobsPastTheRescueAgeAreQueued(t *testing.T) {
	store := openRiver(t, testenv.Postgres(t), sqlsource.RiverConfig{})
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
		want.Queue, want.OldestQueued, want.Other, want.EndedKnown = "emails", got.OldestQueued, paused(0), true
		assert.Equal(t, want, got, "%+v", config)
	}
}

func TestRiverStates(t *testing.T) {
	store := openRiver(t, testenv.Postgres(t), sqlsource.RiverConfig{})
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
	execute(t, store.db, `INSERT INTO river_queue (name, updated_at) VALUES ('held', now()), ('idle', now())`)
	require.NoError(t, store.client.QueuePause(t.Context(), "held", nil))

	for maxQueued, ready := range map[int]int64{0: 15, 1000: 15, 15: 15, 14: 14, 5: 5} {
		depths := depthsOf(t, store.source(t, maxQueued))
		assertAge(t, 3*time.Hour, depths["busy"].OldestQueued)
		assertAge(t, time.Hour, depths["small"].OldestQueued)
		assert.Equal(t, map[string]core.QueueDepth{
			"busy":  {Queue: "busy", Queued: ready, QueuedCapped: int64(maxQueued) == ready, Running: 7, OldestQueued: depths["busy"].OldestQueued, Other: paused(0), EndedKnown: true},
			"small": {Queue: "small", Queued: 3, OldestQueued: depths["small"].OldestQueued, Other: paused(0), EndedKnown: true},
			"held":  {Queue: "held", Running: 7, Other: paused(ready), EndedKnown: true},
			"idle":  {Queue: "idle", Other: paused(0), EndedKnown: true},
		}, depths, "MaxQueued %d", maxQueued)
	}

	require.NoError(t, store.client.QueueResume(t.Context(), "held", nil))
	assert.EqualValues(t, 15, depthsOf(t, store.source(t, 0))["held"].Queued)

	store.config.Schema = "misspelt"
	_, err := store.source(t, 0).Depth(t.Context())
	assert.ErrorContains(t, err, `"misspelt.river_job" does not exist`)
}
