package sources

import (
	"context"
	"crypto/rand"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/internal/testenv"
	riverscale "github.com/scalesignal/scalesignal/middleware/river"
	"github.com/scalesignal/scalesignal/source/sqlsource"
)

type riverLibrary struct {
	*riverStore
	pool       *pgxpool.Pool
	jobTimeout time.Duration
	worker     *river.Client[pgx.Tx] // the newest
}

func openRiverLibrary(t *testing.T, url string) *riverLibrary {
	pool, _ := connect(t, url, "public")
	return &riverLibrary{riverStore: openRiver(t, url, sqlsource.RiverConfig{Schema: "river_" + rand.Text()}), pool: pool}
}

func (l *riverLibrary) enqueue(t *testing.T, queue string, actions ...string) {
	for _, action := range actions {
		opts := &river.InsertOpts{Queue: queue, MaxAttempts: 1}
		_, err := l.client.Insert(t.Context(), riverArgs{Action: action}, opts)
		require.NoError(t, err)
	}
}

func (l *riverLibrary) run(ctx context.Context, w *embedded) error {
	config := &river.Config{
		Queues: map[string]river.QueueConfig{}, Workers: river.NewWorkers(), Schema: l.config.Schema, Logger: quiet,
		JobTimeout: l.jobTimeout, SoftStopTimeout: w.finish, FetchCooldown: 10 * time.Millisecond, FetchPollInterval: 40 * time.Millisecond,
	}
	for name, slots := range w.queues {
		config.Queues[name] = river.QueueConfig{MaxWorkers: slots}
	}
	river.AddWorker(config.Workers, river.WorkFunc(func(ctx context.Context, job *river.Job[riverArgs]) error {
		return w.work(ctx, job.Args.Action)
	}))
	return riverscale.Run(ctx, l.pool, config, riverscale.Config{
		Sink: w.openSink, Protection: w.protection, Adjust: w.adjust,
		OnStart: func(sampler *core.Sampler, client *river.Client[pgx.Tx]) {
			l.worker = client
			w.started <- sampler
		},
	})
}

func TestRiverMiddleware(t *testing.T) {
	url := testenv.Postgres(t)
	runMiddlewareSuite(t, func(t *testing.T) jobLibrary { return openRiverLibrary(t, url) })
	for name, test := range map[string]func(*testing.T, *riverLibrary){
		"every ending is counted":        riverCountsEveryEnding,
		"the settings are River's":       theSettingsAreRivers,
		"jobs may hold the whole pool":   jobsMayHoldTheWholePool,
		"a drain leaves the client on":   aDrainLeavesTheClientOn,
		"a wrong set-up names its cause": aWrongRiverSetUpNamesItsCause,
	} {
		t.Run(name, func(t *testing.T) { test(t, openRiverLibrary(t, url)) })
	}
}

func riverCountsEveryEnding(t *testing.T, library *riverLibrary) {
	library.jobTimeout = time.Second
	begin, actions := make(gate), []string{"succeed", "fail", "snooze", "cancel", "panic", "overrun"}
	library.enqueue(t, "emails", actions...)
	require.NoError(t, library.update(t.Context(), `SET max_attempts = 2 WHERE args->>'Action' = 'fail'`))
	require.NoError(t, library.Elapse(t.Context(), time.Hour))
	w := (&embedded{queues: map[string]int{"emails": 2}, work: func(ctx context.Context, action string) error {
		switch <-begin; action {
		case "fail":
			return errNo
		case "snooze":
			return river.JobSnooze(time.Hour)
		case "cancel":
			return river.JobCancel(errNo)
		case "panic":
			panic("oh")
		case "overrun":
			return make(gate).wait(ctx)
		}
		return nil
	}}).start(t, library)
	ages := readyAges(w.sampler.Worker())
	close(begin)

	awaitEnded(t, w.sampler, map[string]float64{
		"send emails completed": 1, "send emails failed": 2, "send emails deferred": 1,
		"send emails aborted": 1, "send emails error": 1, "send emails expired": 1,
	})
	awaitLoad(t, w.sampler, load{})
	assertAge(t, time.Hour, receive(t, ages))
}

func theSettingsAreRivers(t *testing.T, library *riverLibrary) {
	t.Setenv("SCALESIGNAL_TARGET_WAIT", "140")
	library.jobTimeout = 2 * time.Hour // so River rescues a job after three
	for _, age := range []time.Duration{2 * time.Hour, 4 * time.Hour} {
		library.enqueue(t, "video", "")
		id, err := library.Claim(t.Context(), "video")
		require.NoError(t, err)
		require.NoError(t, library.update(t.Context(), `SET attempted_at = now() - $2::interval, max_attempts = 9 WHERE id = $1`, id, age))
	}
	require.NoError(t, riverscale.Run(cancelled(t), library.pool, &river.Config{
		Queues: map[string]river.QueueConfig{"emails": {MaxWorkers: 6}, "video": {MaxWorkers: 2}}, Workers: river.NewWorkers(),
		Schema: library.config.Schema, JobTimeout: library.jobTimeout, Logger: quiet,
	}, riverscale.Config{Adjust: (&embedded{}).adjust, OnStart: func(sampler *core.Sampler, _ *river.Client[pgx.Tx]) {
		config := sampler.Config()
		assert.Equal(t, []string{"emails", "video"}, config.Queues)
		assert.Equal(t, 8, config.Slots)
		assert.Equal(t, map[string]core.QueueSizing{"emails": {Slots: 6}, "video": {Slots: 2}}, config.Sizing.PerQueue)
		awaitLoad(t, sampler, load{queued: 1, running: 1})
	}}))
}

func jobsMayHoldTheWholePool(t *testing.T, library *riverLibrary) {
	held, size := make(gate), int(library.pool.Config().MaxConns)
	defer close(held)
	library.enqueue(t, "emails", make([]string, size+1)...)
	w := (&embedded{queues: map[string]int{"emails": size}, work: func(ctx context.Context, _ string) error {
		return library.pool.AcquireFunc(ctx, func(*pgxpool.Conn) error { return held.wait(ctx) })
	}}).start(t, library)
	require.Eventually(t, func() bool {
		return w.sampler.Worker().Stats().Busy == size && int(library.pool.Stat().AcquiredConns()) == size
	}, patience, 20*time.Millisecond)
	awaitLoad(t, w.sampler, load{queued: 1, running: float64(size), busy: float64(size)})
}

// A subscription closes when its client stops, as the timers of periodic jobs do.
func aDrainLeavesTheClientOn(t *testing.T, library *riverLibrary) {
	w := &embedded{queues: map[string]int{"emails": 1}, work: succeed}
	task := protect(t, w)
	task.blocked.Store(true)
	w.start(t, library)
	completed, unsubscribe := library.worker.Subscribe(river.EventKindJobCompleted)
	defer unsubscribe()
	library.enqueue(t, "emails", "")
	w.awaitLimit(t, 0)
	awaitLoad(t, w.sampler, load{queued: 1})

	task.blocked.Store(false)
	w.skip(time.Minute)
	event := receive(t, completed)
	require.NotNil(t, event)
	assert.Equal(t, 1, event.Job.Attempt)
}

func aWrongRiverSetUpNamesItsCause(t *testing.T, library *riverLibrary) {
	run := func(config *river.Config) error {
		return riverscale.Run(t.Context(), library.pool, config, riverscale.Config{Adjust: (&embedded{}).adjust})
	}
	require.ErrorContains(t, run(nil), "Queues is empty")
	require.ErrorContains(t, run(&river.Config{Queues: map[string]river.QueueConfig{"emails": {}}}), `MaxWorkers of queue "emails" is 0`)
	require.ErrorContains(t, run(&river.Config{Queues: map[string]river.QueueConfig{"emails": {MaxWorkers: 1}}}), "Workers must be set")

	library.config.Schema = "unmigrated"
	w := &embedded{queues: map[string]int{"emails": 1}, started: make(chan *core.Sampler, 1)}
	require.ErrorContains(t, library.run(t.Context(), w), "migrations")
}
