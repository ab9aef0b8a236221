package redissource_test

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
	client := startRedis(t, flags...)
	addAsynqTask(t, client, "emails")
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
	replica := startRedis(t, "--replicaof", host, port, "--masteruser", "replica", "--masterauth", "replica")
	sources := redisSources(t, replica)
	for _, source := range sources {
		_, err := source.Depth(ctx)
		require.ErrorContains(t, err, "this replica has lost its primary")
	}

	require.NoError(t, primary.Do(ctx, "ACL", "SETUSER", "replica", "on", ">replica", "+@all").Err())
	for _, source := range sources {
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			depths, err := source.Depth(ctx)
			require.NoError(c, err)
			require.Len(c, depths, 1)
			assert.EqualValues(c, 1, depths[0].Queued)
		}, patience, 20*time.Millisecond)
		assert.Empty(t, doubtsOf(t, source))
	}

	require.NoError(t, primary.Do(ctx, "ACL", "DELUSER", "replica").Err())
	for _, source := range sources {
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			_, err := source.Depth(ctx)
			assert.ErrorContains(c, err, "this replica has lost its primary")
		}, patience, 20*time.Millisecond)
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
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		_, err := source.Depth(ctx)
		cancel()
		assert.ErrorContains(t, err, "give the source a client of its own")
	}
}
