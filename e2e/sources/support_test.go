package sources

import (
	"context"
	"database/sql"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/internal/testenv"
)

const patience = time.Minute

var quiet = slog.New(slog.DiscardHandler)

// connect returns a pool whose unqualified names are in searchPath, in both its forms.
func connect(t testing.TB, url, searchPath string) (*pgxpool.Pool, *sql.DB) {
	pool, err := pgxpool.New(context.Background(), url+"&pool_max_conns=10&search_path="+searchPath)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	db := stdlib.OpenDBFromPool(pool)
	t.Cleanup(func() { db.Close() })
	return pool, db
}

func execute(t testing.TB, db *sql.DB, statement string, args ...any) {
	t.Helper()
	_, err := db.ExecContext(t.Context(), statement, args...)
	require.NoError(t, err)
}

func startRedis(t *testing.T) *redis.Client { return dialRedis(t, testenv.Redis(t)) }

func dialRedis(t *testing.T, addr string) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: addr, ContextTimeoutEnabled: true})
	t.Cleanup(func() { client.Close() })
	return client
}

// sleeper lets time pass for a store whose clock cannot be moved.
type sleeper struct{}

func (sleeper) Elapse(_ context.Context, d time.Duration) error {
	time.Sleep(d)
	return nil
}

func depthsOf(t testing.TB, source core.Source) map[string]core.QueueDepth {
	t.Helper()
	depths, err := source.Depth(t.Context())
	require.NoError(t, err)
	byQueue := map[string]core.QueueDepth{}
	for _, depth := range depths {
		byQueue[depth.Queue] = depth
	}
	return byQueue
}

// awaitDepth waits for a good read in which the queue "emails" is as wanted.
func awaitDepth(t *testing.T, source core.Source, wanted func(core.QueueDepth) bool) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		depths, err := source.Depth(t.Context())
		require.NoError(c, err)
		assert.True(c, slices.ContainsFunc(depths, func(d core.QueueDepth) bool { return d.Queue == "emails" && wanted(d) }), "%+v", depths)
	}, patience, 20*time.Millisecond)
}

func awaitQueued(t *testing.T, source core.Source, want int64) {
	t.Helper()
	awaitDepth(t, source, func(d core.QueueDepth) bool { return d.Queued == want })
}

func awaitFailure(t *testing.T, source core.Source, cause string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := source.Depth(t.Context())
		assert.ErrorContains(c, err, cause)
	}, 20*time.Second, 20*time.Millisecond)
}

func doubtsOf(t *testing.T, source interface {
	Doubts(context.Context) ([]string, error)
}) string {
	t.Helper()
	doubts, err := source.Doubts(t.Context())
	require.NoError(t, err)
	return strings.Join(doubts, "\n")
}

func assertEnded(t *testing.T, source core.Source, want int64, why ...any) {
	t.Helper()
	depth := depthsOf(t, source)["emails"]
	assert.True(t, depth.EndedKnown, why...)
	assert.Equal(t, want, depth.Ended, why...)
}

func paused(jobs int64) map[string]int64 { return map[string]int64{"paused": jobs} }

func newSampler(t *testing.T, config core.Config) *core.Sampler {
	config.Logger = quiet
	sampler, err := core.New(config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, sampler.Shutdown(context.Background())) })
	return sampler
}

// load is what a sampler says of its fleet's queues and its own slots.
type load struct{ queued, running, busy float64 }

func awaitLoad(t *testing.T, sampler *core.Sampler, want load) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		snapshot := sampler.Sample(t.Context())
		value := func(name string) float64 {
			value, ok := snapshot.Value(name)
			assert.True(c, ok, name)
			return value
		}
		assert.Equal(c, want, load{value("cluster.jobs.queued"), value("cluster.jobs.running"), value("instance.slots.busy")})
	}, patience, 20*time.Millisecond)
}

// awaitEnded waits until these are all the jobs that have ended, by "kind queue outcome".
func awaitEnded(t *testing.T, sampler *core.Sampler, want map[string]float64) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		got := map[string]float64{}
		for _, point := range sampler.Sample(t.Context()).Points {
			if point.Name == "instance.jobs.ended" && point.Value > 0 {
				labels := map[string]string{}
				for _, label := range point.Labels {
					labels[label.Key] = label.Value
				}
				got[labels["kind"]+" "+labels["queue"]+" "+labels["outcome"]] = point.Value
			}
		}
		assert.Equal(c, want, got)
	}, patience, 20*time.Millisecond)
}

// readyAges collects the ReadyAge of each job that ends with one.
func readyAges(worker *core.Worker) <-chan time.Duration {
	ages := make(chan time.Duration, 100)
	worker.OnEnd(func(result core.JobResult) {
		if result.Job.HasReadyAge {
			ages <- result.Job.ReadyAge
		}
	})
	return ages
}

func receive[T any](t *testing.T, values <-chan T) T {
	t.Helper()
	select {
	case value := <-values:
		return value
	case <-time.After(patience):
		require.FailNow(t, "nothing arrived")
		panic("unreachable")
	}
}

// assertAge checks an age that was want when the test set it up, and has grown a little since.
func assertAge(t testing.TB, want, got time.Duration) {
	t.Helper()
	assert.GreaterOrEqual(t, got, want-time.Second)
	assert.Less(t, got, want+patience)
}
