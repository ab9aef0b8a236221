package sources

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/source/redissource"
)

// redisSources returns one source of each kind for the queue "emails".
func redisSources(t *testing.T, client redis.UniversalClient) (sources []*redissource.Source) {
	add := func(source *redissource.Source, err error) {
		require.NoError(t, err)
		sources = append(sources, source)
	}
	add(redissource.NewAsynq(client, redissource.AsynqConfig{}))
	add(redissource.NewAsynq(client, redissource.AsynqConfig{Queues: []string{"emails"}}))
	add(redissource.NewLists(client, redissource.ListsConfig{Lists: []redissource.List{{Queue: "emails", Key: "list"}}}))
	add(redissource.NewStreams(client, redissource.StreamsConfig{Streams: []redissource.Stream{{Key: "emails", Group: group}}}))
	return append(sources, newBullMQ(t, client, "emails"), newSidekiq(t, client, "emails"),
		newCelery(t, client, redissource.CeleryConfig{Queues: []string{"emails"}, KeyPrefix: "celery:"}))
}

// startRedisWithAJob has one job for each of redisSources.
func startRedisWithAJob(t *testing.T, flags ...string) *redis.Client {
	client := dialRedis(t, testenv.Redis(t, flags...))
	_, err := asynq.NewClientFromRedisClient(client).Enqueue(asynq.NewTask("send", nil), asynq.Queue("emails"))
	require.NoError(t, err)
	do(t, client, "RPUSH", "list", "job")
	openStreams(t, client, "emails").add(t, "emails", "*")
	do(t, client, "HSET", "bull:emails:meta", "version", "bullmq:6.9.0")
	do(t, client, "SADD", "celery:_kombu.binding.emails", "emails\x06\x16\x06\x16emails")
	do(t, client, "RPUSH", "celery:emails", celeryMessage("emails", 0))
	require.NoError(t, bullMQStore{client: client}.Enqueue(t.Context(), "emails", 0))
	require.NoError(t, sidekiqStore{client: client}.Enqueue(t.Context(), "emails", 0))
	return client
}

func TestRedisReplica(t *testing.T) {
	t.Parallel()
	primary, ctx := startRedisWithAJob(t), t.Context()
	require.NoError(t, primary.ConfigSet(ctx, "repl-diskless-sync-delay", "0").Err())
	host, port, err := net.SplitHostPort(primary.Options().Addr)
	require.NoError(t, err)
	// The primary has no such user, so the link stays down.
	replica := dialRedis(t, testenv.Redis(t, "--replicaof", host, port, "--masteruser", "replica", "--masterauth", "replica"))
	sources := redisSources(t, replica)
	for _, source := range sources {
		_, err := source.Depth(ctx)
		require.ErrorContains(t, err, "this replica has lost its primary")
	}

	require.NoError(t, primary.Do(ctx, "ACL", "SETUSER", "replica", "on", ">replica", "+@all").Err())
	for _, source := range sources {
		awaitQueued(t, source, 1)
		assert.Empty(t, doubtsOf(t, source))
	}

	require.NoError(t, primary.Do(ctx, "ACL", "DELUSER", "replica").Err())
	for _, source := range sources {
		awaitFailure(t, source, "this replica has lost its primary")
	}
}

func TestRedisUserWithoutInfoIsReadWithADoubt(t *testing.T) {
	t.Parallel()
	client := startRedisWithAJob(t)
	require.NoError(t, client.Do(t.Context(), "ACL", "SETUSER", "default", "-info").Err())
	for _, source := range redisSources(t, client) {
		assert.EqualValues(t, 1, depthsOf(t, source)["emails"].Queued)
		assert.Contains(t, doubtsOf(t, source), "allow this user INFO")
	}
}

func TestAFullRedisPoolIsNamed(t *testing.T) {
	client := redis.NewClient(&redis.Options{Addr: testenv.Redis(t), ContextTimeoutEnabled: true, PoolSize: 1, PipelinePoolSize: -1})
	t.Cleanup(func() { client.Close() })
	job := client.Conn()
	require.NoError(t, job.Ping(t.Context()).Err())
	for _, source := range redisSources(t, client)[:2] { // with and without a listing
		sampler := newSampler(t, core.Config{Fleet: "mailers", Watcher: true, Source: source, ReadTimeout: 2 * time.Second})
		assert.ErrorContains(t, sampler.Sample(t.Context()).ReadErr, "give the source a client of its own")
	}
}

func TestLargeStreamEntriesBoundTheCount(t *testing.T) {
	const entries, bytes = 600, 50_000
	store, ctx := openStreams(t, startRedis(t), "emails"), t.Context()
	var ids []string
	for range entries {
		id, err := store.client.XAdd(ctx, &redis.XAddArgs{Stream: "emails", Values: []string{"job", strings.Repeat("x", bytes)}}).Result()
		require.NoError(t, err)
		ids = append(ids, id)
	}
	deliver := func(count int64) {
		require.NoError(t, store.client.XReadGroup(ctx, &redis.XReadGroupArgs{
			Streams: []string{"emails", ">"}, Group: group, Consumer: "c", Count: count, Block: -1,
		}).Err())
	}
	deliver(10)
	assert.EqualValues(t, 590, store.depth(t, "emails").Queued)

	require.NoError(t, store.client.XDel(ctx, "emails", ids[500]).Err())
	depth := store.depth(t, "emails")
	assert.EqualValues(t, 589, depth.Queued, "the few delivered entries are counted instead")
	assert.False(t, depth.QueuedCapped)

	deliver(290)
	depth = store.depth(t, "emails")
	assert.True(t, depth.QueuedCapped)
	assert.EqualValues(t, 8_000_000/bytes, depth.Queued, "with many on both sides, the count stops at 8 MB")
}

func TestTheSearchForIdleEntriesStopsAtMaxScan(t *testing.T) {
	store := openStreams(t, startRedis(t), "emails")
	var ids []string
	for range 5 {
		store.add(t, "emails", "*")
		id, err := store.Claim(t.Context(), "emails")
		require.NoError(t, err)
		ids = append(ids, id)
	}
	for _, id := range []string{ids[0], ids[4]} {
		require.NoError(t, store.Abandon(t.Context(), "emails", id))
	}
	assert.EqualValues(t, 2, store.depth(t, "emails").Queued)
	store.config.MaxScan = 3
	depth := store.depth(t, "emails")
	assert.Equal(t, [2]int64{1, 4}, [2]int64{depth.Queued, depth.Running}, "the last entry is not visited")
}
