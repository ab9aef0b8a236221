package riverscale_test

import (
	"context"
	"crypto/rand"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/middleware/internal/middlewaretest"
	riverscale "github.com/scalesignal/scalesignal/middleware/river"
)

type sendArgs struct{ Action string }

func (sendArgs) Kind() string { return "send" }

// riverLibrary is River in a schema of its own.
type riverLibrary struct {
	pool       *pgxpool.Pool
	schema     string
	client     *river.Client[pgx.Tx] // runs no workers
	jobTimeout time.Duration
	worker     *river.Client[pgx.Tx] // the newest
}

func openRiverLibrary(t *testing.T, url string) *riverLibrary {
	pool, err := pgxpool.New(context.Background(), url+"&pool_max_conns=10")
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	l := &riverLibrary{pool: pool, schema: "river_" + rand.Text()}
	_, err = pool.Exec(t.Context(), "CREATE SCHEMA "+pgx.Identifier{l.schema}.Sanitize())
	require.NoError(t, err)
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Schema: l.schema, Logger: middlewaretest.Quiet})
	require.NoError(t, err)
	_, err = migrator.Migrate(t.Context(), rivermigrate.DirectionUp, nil)
	require.NoError(t, err)
	l.client, err = river.NewClient(riverpgxv5.New(pool), &river.Config{Schema: l.schema, Logger: middlewaretest.Quiet})
	require.NoError(t, err)
	return l
}

func (l *riverLibrary) update(t *testing.T, clauses string, args ...any) {
	_, err := l.pool.Exec(t.Context(), "UPDATE "+pgx.Identifier{l.schema, "river_job"}.Sanitize()+" "+clauses, args...)
	require.NoError(t, err)
}

func (l *riverLibrary) Enqueue(t *testing.T, queue string, actions ...string) {
	for _, action := range actions {
		opts := &river.InsertOpts{Queue: queue, MaxAttempts: 1}
		_, err := l.client.Insert(t.Context(), sendArgs{Action: action}, opts)
		require.NoError(t, err)
	}
}

func (l *riverLibrary) Run(ctx context.Context, w *middlewaretest.Worker) error {
	config := &river.Config{
		Queues: map[string]river.QueueConfig{}, Workers: river.NewWorkers(), Schema: l.schema, Logger: middlewaretest.Quiet,
		JobTimeout: l.jobTimeout, SoftStopTimeout: w.Finish, FetchCooldown: 10 * time.Millisecond, FetchPollInterval: 40 * time.Millisecond,
	}
	for name, slots := range w.Queues {
		config.Queues[name] = river.QueueConfig{MaxWorkers: slots}
	}
	river.AddWorker(config.Workers, river.WorkFunc(func(ctx context.Context, job *river.Job[sendArgs]) error {
		return w.Work(ctx, job.Args.Action)
	}))
	return riverscale.Run(ctx, l.pool, config, riverscale.Config{
		Sink: w.OpenSink, Protection: w.Protection, Adjust: w.Adjust,
		OnStart: func(sampler *core.Sampler, client *river.Client[pgx.Tx]) {
			l.worker = client
			w.Started <- sampler
		},
	})
}

func TestRiverMiddleware(t *testing.T) {
	url := testenv.Postgres(t)
	middlewaretest.Run(t, func(t *testing.T) middlewaretest.Library { return openRiverLibrary(t, url) })
	for name, test := range map[string]func(*testing.T, *riverLibrary){
		"every ending is counted":        riverCountsEveryEnding,
		"the settings are River's":       theSettingsAreRivers,
		"jobs may hold the whole pool":   jobsMayHoldTheWholePool,
		"a drain leaves the client on":   aDrainLeavesTheClientOn,
		"a wrong set-up names its cause": aWrongRiverSetUpNamesItsCause,
		"a slow stop is no error":        aSlowStopIsNoError,
		"a job that is kept is an error": aJobThatIsKeptIsAnError,
	} {
		t.Run(name, func(t *testing.T) { test(t, openRiverLibrary(t, url)) })
	}
}

func riverCountsEveryEnding(t *testing.T, library *riverLibrary) {
	library.jobTimeout = time.Second
	begin, actions := make(middlewaretest.Gate), []string{"succeed", "fail", "snooze", "cancel", "panic", "overrun"}
	library.Enqueue(t, "emails", actions...)
	library.update(t, `SET max_attempts = 2 WHERE args->>'Action' = 'fail'`)
	library.update(t, `SET scheduled_at = scheduled_at - interval '1 hour'`)
	w := (&middlewaretest.Worker{Queues: map[string]int{"emails": 2}, Work: func(ctx context.Context, action string) error {
		switch <-begin; action {
		case "fail":
			return assert.AnError
		case "snooze":
			return river.JobSnooze(time.Hour)
		case "cancel":
			return river.JobCancel(assert.AnError)
		case "panic":
			panic("oh")
		case "overrun":
			return make(middlewaretest.Gate).Wait(ctx)
		}
		return nil
	}}).Start(t, library)
	jobs := make(chan core.Job, 2*len(actions))
	w.Sampler.Worker().OnEnd(func(result core.JobResult) { jobs <- result.Job })
	close(begin)

	middlewaretest.AwaitEnded(t, w.Sampler, map[string]float64{
		"send emails completed": 1, "send emails failed": 2, "send emails deferred": 1,
		"send emails aborted": 1, "send emails error": 1, "send emails expired": 1,
	})
	middlewaretest.AwaitLoad(t, w.Sampler, middlewaretest.Load{})
	assert.InDelta(t, time.Hour, middlewaretest.Receive(t, jobs).ReadyAge, float64(middlewaretest.Patience))
}

func theSettingsAreRivers(t *testing.T, library *riverLibrary) {
	t.Setenv("SCALESIGNAL_TARGET_WAIT", "140")
	library.jobTimeout = 2 * time.Hour // so River rescues a job after three
	for _, age := range []time.Duration{2 * time.Hour, 4 * time.Hour} {
		library.Enqueue(t, "video", "")
		library.update(t, `SET state = 'running', attempt = 1, max_attempts = 9, attempted_at = now() - $1::interval WHERE state = 'available'`, age)
	}
	require.NoError(t, riverscale.Run(middlewaretest.Cancelled(t), library.pool, &river.Config{
		Queues: map[string]river.QueueConfig{"emails": {MaxWorkers: 6}, "video": {MaxWorkers: 2}}, Workers: river.NewWorkers(),
		Schema: library.schema, JobTimeout: library.jobTimeout, Logger: middlewaretest.Quiet,
	}, riverscale.Config{Adjust: (&middlewaretest.Worker{}).Adjust, OnStart: func(sampler *core.Sampler, _ *river.Client[pgx.Tx]) {
		config := sampler.Config()
		assert.Equal(t, []string{"emails", "video"}, config.Queues)
		assert.Equal(t, 8, config.Slots)
		assert.Equal(t, map[string]core.QueueSizing{"emails": {Slots: 6}, "video": {Slots: 2}}, config.Sizing.PerQueue)
		middlewaretest.AwaitLoad(t, sampler, middlewaretest.Load{Queued: 1, Running: 1})
	}}))
}

func jobsMayHoldTheWholePool(t *testing.T, library *riverLibrary) {
	held, size := make(middlewaretest.Gate), int(library.pool.Config().MaxConns)
	defer close(held)
	library.Enqueue(t, "emails", make([]string, size+1)...)
	w := (&middlewaretest.Worker{Queues: map[string]int{"emails": size}, Work: func(ctx context.Context, _ string) error {
		return library.pool.AcquireFunc(ctx, func(*pgxpool.Conn) error { return held.Wait(ctx) })
	}}).Start(t, library)
	require.Eventually(t, func() bool {
		return w.Sampler.Worker().Stats().Busy == size && int(library.pool.Stat().AcquiredConns()) == size
	}, middlewaretest.Patience, 20*time.Millisecond)
	middlewaretest.AwaitLoad(t, w.Sampler, middlewaretest.Load{Queued: 1, Running: float64(size), Busy: float64(size)})
}

// A subscription closes when its client stops, as the timers of periodic jobs do.
func aDrainLeavesTheClientOn(t *testing.T, library *riverLibrary) {
	w := &middlewaretest.Worker{Queues: map[string]int{"emails": 1}, Work: middlewaretest.Succeed}
	task := middlewaretest.Protect(t, w)
	task.Blocked.Store(true)
	w.Start(t, library)
	completed, unsubscribe := library.worker.Subscribe(river.EventKindJobCompleted)
	defer unsubscribe()
	library.Enqueue(t, "emails", "")
	w.AwaitLimit(t, 0)
	middlewaretest.AwaitLoad(t, w.Sampler, middlewaretest.Load{Queued: 1})

	task.Blocked.Store(false)
	w.Skip(time.Minute)
	event := middlewaretest.Receive(t, completed)
	require.NotNil(t, event)
	assert.Equal(t, 1, event.Job.Attempt)
}

func aWrongRiverSetUpNamesItsCause(t *testing.T, library *riverLibrary) {
	run := func(config *river.Config) error {
		return riverscale.Run(t.Context(), library.pool, config, riverscale.Config{Adjust: (&middlewaretest.Worker{}).Adjust})
	}
	require.ErrorContains(t, run(nil), "Queues is empty")
	require.ErrorContains(t, run(&river.Config{Queues: map[string]river.QueueConfig{"emails": {}}}), `MaxWorkers of queue "emails" is 0`)
	require.ErrorContains(t, run(&river.Config{Queues: map[string]river.QueueConfig{"emails": {MaxWorkers: 1}}}), "Workers must be set")

	library.schema = "unmigrated"
	w := &middlewaretest.Worker{Queues: map[string]int{"emails": 1}, Started: make(chan *core.Sampler, 1)}
	require.ErrorContains(t, library.Run(t.Context(), w), "migrations")
}

// River cannot give up its leadership while the table is locked. The worker checks that Run returns no error.
func aSlowStopIsNoError(t *testing.T, library *riverLibrary) {
	library.Enqueue(t, "emails", "")
	w := (&middlewaretest.Worker{Queues: map[string]int{"emails": 1}, Work: make(middlewaretest.Gate).Hold, Finish: time.Millisecond}).Start(t, library)
	middlewaretest.AwaitLoad(t, w.Sampler, middlewaretest.Load{Running: 1, Busy: 1})
	tx, err := library.pool.Begin(t.Context())
	require.NoError(t, err)
	defer func() { assert.NoError(t, tx.Rollback(t.Context())) }()
	require.Eventually(t, func() bool {
		locked, err := tx.Exec(t.Context(), "SELECT FROM "+pgx.Identifier{library.schema, "river_leader"}.Sanitize()+" FOR UPDATE")
		return err == nil && locked.RowsAffected() == 1
	}, middlewaretest.Patience, 20*time.Millisecond)
	w.Signal()
	middlewaretest.Receive(t, w.Stopped)
}

func aJobThatIsKeptIsAnError(t *testing.T, library *riverLibrary) {
	library.Enqueue(t, "emails", "")
	ctx, signal := context.WithCancel(t.Context())
	defer signal()
	w := &middlewaretest.Worker{Queues: map[string]int{"emails": 1}, Finish: time.Millisecond, Started: make(chan *core.Sampler, 1)}
	w.Work = func(context.Context, string) error {
		signal()
		<-t.Context().Done()
		return nil
	}
	require.ErrorContains(t, library.Run(ctx, w), "not every job was handed back")
}
