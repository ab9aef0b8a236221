package riverscale_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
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
	"github.com/scalesignal/scalesignal/middleware/internal/middlewaretest"
	"github.com/scalesignal/scalesignal/source/sqlsource"
)

// sourceStore is River's own tables, in a schema of their own. Its client runs no workers.
type sourceStore struct {
	db     *sql.DB
	driver *riverpgxv5.Driver
	client *river.Client[pgx.Tx]
	config sqlsource.RiverConfig
	jobs   string // the table's qualified name
}

func openSourceStore(t *testing.T, url string) *sourceStore {
	pool, err := pgxpool.New(context.Background(), url+"&pool_max_conns=10")
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	config := sqlsource.RiverConfig{Schema: "River_" + rand.Text()}
	s := &sourceStore{db: stdlib.OpenDBFromPool(pool), driver: riverpgxv5.New(pool), config: config, jobs: pgx.Identifier{config.Schema, "river_job"}.Sanitize()}
	t.Cleanup(func() { s.db.Close() })
	_, err = pool.Exec(t.Context(), "CREATE SCHEMA "+pgx.Identifier{config.Schema}.Sanitize())
	require.NoError(t, err)
	migrator, err := rivermigrate.New(s.driver, &rivermigrate.Config{Schema: config.Schema, Logger: middlewaretest.Quiet})
	require.NoError(t, err)
	_, err = migrator.Migrate(t.Context(), rivermigrate.DirectionUp, nil)
	require.NoError(t, err)
	s.client, err = river.NewClient(s.driver, &river.Config{Schema: config.Schema, Logger: middlewaretest.Quiet})
	require.NoError(t, err)
	return s
}

func (s *sourceStore) NewSource() (core.Source, error) { return sqlsource.NewRiver(s.db, s.config) }

func (s *sourceStore) Enqueue(ctx context.Context, queue string, delay time.Duration) error {
	opts := &river.InsertOpts{Queue: queue}
	if delay != 0 {
		opts.ScheduledAt = time.Now().Add(delay)
	}
	_, err := s.client.Insert(ctx, sendArgs{}, opts)
	return err
}

// Claim runs River's own scheduler and fetch queries, one job at a time.
func (s *sourceStore) Claim(ctx context.Context, queue string) (string, error) {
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

func (s *sourceStore) update(ctx context.Context, clauses string, args ...any) error {
	_, err := s.db.ExecContext(ctx, "UPDATE "+s.jobs+" "+clauses, args...)
	return err
}

func (s *sourceStore) Finish(ctx context.Context, _, id string) error {
	return s.update(ctx, `SET state = 'completed', finalized_at = now() WHERE id = $1`, id)
}

// Abandon leaves the job as River's rescuer does.
func (s *sourceStore) Abandon(ctx context.Context, _, id string) error {
	return s.update(ctx, `SET state = 'retryable', scheduled_at = now() WHERE id = $1`, id)
}

func (s *sourceStore) Purge(ctx context.Context, queue string) error {
	_, err := s.client.JobDeleteMany(ctx, river.NewJobDeleteManyParams().Queues(queue).States(rivertype.JobStateAvailable))
	return err
}

func (s *sourceStore) Elapse(ctx context.Context, d time.Duration) error {
	return s.update(ctx, `SET scheduled_at = scheduled_at - $1::interval, created_at = created_at - $1::interval`, d)
}

// work starts a client whose jobs do as told, and returns its stop.
func (s *sourceStore) work(t *testing.T, config river.Config, job func(context.Context) error) (stop func()) {
	config.Schema, config.Logger, config.Workers = s.config.Schema, middlewaretest.Quiet, river.NewWorkers()
	config.Queues = map[string]river.QueueConfig{"emails": {MaxWorkers: 50}}
	river.AddWorker(config.Workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[sendArgs]) error { return job(ctx) }))
	client, err := river.NewClient(s.driver, &config)
	require.NoError(t, err)
	require.NoError(t, client.Start(context.Background()))
	stop = sync.OnceFunc(func() { assert.NoError(t, client.StopAndCancel(context.Background())) })
	t.Cleanup(stop)
	return stop
}

func TestSourceOnRealRiver(t *testing.T) {
	url := testenv.Postgres(t)
	open := func(t *testing.T, jobs int) (*sourceStore, core.Source) {
		store := openSourceStore(t, url)
		for range jobs {
			require.NoError(t, store.Enqueue(t.Context(), "emails", 0))
		}
		source, err := store.NewSource()
		require.NoError(t, err)
		return store, source
	}
	await := func(t *testing.T, source core.Source, wanted func(core.QueueDepth) bool) {
		t.Helper()
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			depths, err := source.Depth(t.Context())
			require.NoError(c, err)
			assert.True(c, slices.ContainsFunc(depths, wanted), "%+v", depths)
		}, middlewaretest.Patience, 20*time.Millisecond)
	}

	t.Run("passes the suite", func(t *testing.T) {
		coretest.RunSourceSuite(t, coretest.SourceLimits{}, func(t *testing.T, _ []string) coretest.SourceStore { return openSourceStore(t, url) })
	})

	t.Run("a paused queue has nothing queued", func(t *testing.T) {
		store, source := open(t, 0)
		store.work(t, river.Config{}, func(context.Context) error { return nil })()
		require.NoError(t, store.client.QueuePause(t.Context(), "emails", nil))
		require.NoError(t, store.Enqueue(t.Context(), "emails", 0))
		await(t, source, func(d core.QueueDepth) bool { return d.Queued == 0 && d.Other["paused"] == 1 })
	})

	t.Run("each job is in one count, for readers that share a source", func(t *testing.T) {
		const jobs, samplers = 300, 3
		store, source := open(t, jobs)
		await(t, source, func(d core.QueueDepth) bool { return d.Queued == jobs })
		store.work(t, river.Config{}, func(context.Context) error { return nil })

		ctx, cancel := context.WithTimeout(t.Context(), middlewaretest.Patience)
		defer cancel()
		var readers sync.WaitGroup
		for range samplers {
			readers.Go(func() {
				for ended := int64(0); ended < jobs; time.Sleep(10 * time.Millisecond) {
					depths, err := source.Depth(ctx)
					if !assert.Len(t, depths, 1, err) || !assert.EqualValues(t, jobs, depths[0].Queued+depths[0].Running+depths[0].Ended) {
						return
					}
					ended = depths[0].Ended
				}
			})
		}
		readers.Wait()
	})
}
