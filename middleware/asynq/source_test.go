package asynqscale_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/middleware/internal/middlewaretest"
	"github.com/scalesignal/scalesignal/source/redissource"
)

// These test redissource.NewAsynq on asynq itself, which the module of that package must not require.

// asynqStore makes each claim with a real server of one slot, which holds the task until told.
type asynqStore struct {
	t         *testing.T
	redis     *redis.Client
	client    *asynq.Client
	inspector *asynq.Inspector
	config    redissource.AsynqConfig
	claims    sync.Map // task id to *asynqClaim
}

type asynqClaim struct {
	server  *asynq.Server
	release middlewaretest.Gate
	dead    atomic.Bool
}

func (*asynqClaim) DialHook(next redis.DialHook) redis.DialHook { return next }

func (*asynqClaim) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

// ProcessHook keeps a dead server from renewing its lease or giving its task back.
func (c *asynqClaim) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if c.dead.Load() {
			return errors.New("this server has died")
		}
		return next(ctx, cmd)
	}
}

func dialRedis(t *testing.T, addr string) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: addr, ContextTimeoutEnabled: true})
	t.Cleanup(func() { client.Close() })
	return client
}

func openAsynq(t *testing.T, queues ...string) *asynqStore {
	client := dialRedis(t, testenv.Redis(t))
	return &asynqStore{
		t: t, redis: client, config: redissource.AsynqConfig{Queues: queues},
		client: asynq.NewClientFromRedisClient(client), inspector: asynq.NewInspectorFromRedisClient(client),
	}
}

func asynqConfig(queue string, slots int) asynq.Config {
	return asynq.Config{
		Concurrency: slots, Queues: map[string]int{queue: 1}, LogLevel: asynq.FatalLevel,
		TaskCheckInterval: 20 * time.Millisecond, ShutdownTimeout: time.Millisecond,
		DelayedTaskCheckInterval: 200 * time.Millisecond,
		RetryDelayFunc:           func(int, error, *asynq.Task) time.Duration { return 0 },
	}
}

func (s *asynqStore) NewSource() (core.Source, error) { return redissource.NewAsynq(s.redis, s.config) }

func (s *asynqStore) depths() map[string]core.QueueDepth {
	source, err := s.NewSource()
	require.NoError(s.t, err)
	depths, err := source.Depth(s.t.Context())
	require.NoError(s.t, err)
	byQueue := map[string]core.QueueDepth{}
	for _, depth := range depths {
		byQueue[depth.Queue] = depth
	}
	return byQueue
}

func (*asynqStore) Elapse(_ context.Context, d time.Duration) error {
	time.Sleep(d)
	return nil
}

func paused(jobs int64) map[string]int64 { return map[string]int64{"paused": jobs} }

func (s *asynqStore) Enqueue(ctx context.Context, queue string, delay time.Duration) error {
	_, err := s.client.EnqueueContext(ctx, asynq.NewTask("send", nil), asynq.Queue(queue), asynq.ProcessIn(delay))
	return err
}

func (s *asynqStore) Claim(_ context.Context, queue string) (string, error) {
	claim, ids := &asynqClaim{release: make(middlewaretest.Gate)}, make(chan string, 1)
	connection := dialRedis(s.t, s.redis.Options().Addr)
	connection.AddHook(claim)
	claim.server = asynq.NewServerFromRedisClient(connection, asynqConfig(queue, 1))
	err := claim.server.Start(asynq.HandlerFunc(func(ctx context.Context, _ *asynq.Task) error {
		id, _ := asynq.GetTaskID(ctx)
		ids <- id
		return claim.release.Hold(ctx, "")
	}))
	if err != nil {
		return "", err
	}
	s.t.Cleanup(claim.server.Shutdown)

	select {
	case id := <-ids:
		claim.server.Stop() // it claims no other task
		s.claims.Store(id, claim)
		return id, nil
	case <-time.After(middlewaretest.Patience):
		return "", errors.New("asynq found no task")
	}
}

func (s *asynqStore) claim(id string) *asynqClaim {
	claim, _ := s.claims.Load(id)
	return claim.(*asynqClaim)
}

func (s *asynqStore) Finish(_ context.Context, queue, id string) error {
	close(s.claim(id).release)
	require.Eventually(s.t, func() bool {
		_, err := s.inspector.GetTaskInfo(queue, id)
		return errors.Is(err, asynq.ErrTaskNotFound)
	}, middlewaretest.Patience, 10*time.Millisecond)
	return nil
}

func (s *asynqStore) Abandon(ctx context.Context, queue, id string) error {
	s.claim(id).dead.Store(true)
	expired := redis.Z{Member: id, Score: float64(time.Now().Add(-time.Minute).Unix())}
	return s.redis.ZAddXX(ctx, "asynq:{"+queue+"}:lease", expired).Err()
}

func (s *asynqStore) Purge(_ context.Context, queue string) error {
	_, err := s.inspector.DeleteAllPendingTasks(queue)
	return err
}

func TestAsynqPassesTheSuite(t *testing.T) {
	t.Parallel()
	coretest.RunSourceSuite(t, coretest.SourceLimits{}, func(t *testing.T, _ []string) coretest.SourceStore {
		return openAsynq(t)
	})
}

func TestAsynqPausedAndEmptyQueues(t *testing.T) {
	store := openAsynq(t, "held", "idle")
	for _, queue := range []string{"held", "held", "held", "unlisted"} {
		require.NoError(t, store.Enqueue(t.Context(), queue, 0))
	}
	_, err := store.Claim(t.Context(), "held")
	require.NoError(t, err)
	require.NoError(t, store.inspector.PauseQueue("held"))
	require.Eventually(t, func() bool { return store.countServers(t.Context()) == 1 }, time.Minute, 10*time.Millisecond)
	assert.Equal(t, map[string]core.QueueDepth{
		"held": {Queue: "held", Running: 1, Other: paused(2), EndedKnown: true, Workers: 1, WorkersKnown: true, Slots: 1},
		"idle": {Queue: "idle", Other: paused(0), EndedKnown: true, WorkersKnown: true},
	}, store.depths())

	require.NoError(t, store.inspector.UnpauseQueue("held"))
	assert.EqualValues(t, 2, store.depths()["held"].Queued)
}

func TestAsynqGroupsKeepAServer(t *testing.T) {
	store := openAsynq(t)
	for _, group := range []string{"a", "a", "b"} {
		_, err := store.client.Enqueue(asynq.NewTask("send", nil), asynq.Queue("emails"), asynq.Group(group))
		require.NoError(t, err)
	}
	depth := store.depths()["emails"]
	assert.EqualValues(t, 1, depth.Queued)
	assert.Equal(t, time.Microsecond, depth.OldestQueued, "it is known, and no backlog")

	require.NoError(t, store.inspector.PauseQueue("emails"))
	assert.Zero(t, store.depths()["emails"].Queued)
	require.NoError(t, store.inspector.UnpauseQueue("emails"))

	config := asynqConfig("emails", 1)
	config.GroupGracePeriod = time.Second
	config.GroupAggregator = asynq.GroupAggregatorFunc(func(string, []*asynq.Task) *asynq.Task { return asynq.NewTask("send", nil) })
	server := asynq.NewServerFromRedisClient(store.redis, config)
	require.NoError(t, server.Start(asynq.HandlerFunc(func(context.Context, *asynq.Task) error { return nil })))
	t.Cleanup(server.Shutdown)
	require.Eventually(t, func() bool {
		depth := store.depths()["emails"]
		return depth.Ended == 2 && depth.Queued == 0
	}, middlewaretest.Patience, 20*time.Millisecond)
}

func TestAsynqAgeIsUnknownAfterAShutdown(t *testing.T) {
	store := openAsynq(t)
	for range 2 {
		require.NoError(t, store.Enqueue(t.Context(), "emails", 0))
	}
	id, err := store.Claim(t.Context(), "emails")
	require.NoError(t, err)
	assert.Positive(t, store.depths()["emails"].OldestQueued)

	store.claim(id).server.Shutdown()
	assert.Equal(t, core.QueueDepth{Queue: "emails", Queued: 2, Other: paused(0), EndedKnown: true, WorkersKnown: true}, store.depths()["emails"])
}

func TestAsynqRetryIsQueuedOnlyWhenDue(t *testing.T) {
	for delay, queued := range map[time.Duration]int64{time.Hour: 0, -time.Hour: 1} {
		store := openAsynq(t)
		require.NoError(t, store.Enqueue(t.Context(), "emails", 0))
		config := asynqConfig("emails", 1)
		config.DelayedTaskCheckInterval = time.Hour // nothing promotes the task
		config.RetryDelayFunc = func(int, error, *asynq.Task) time.Duration { return delay }
		server := asynq.NewServerFromRedisClient(store.redis, config)
		require.NoError(t, server.Start(asynq.NotFoundHandler()))
		t.Cleanup(server.Shutdown)
		require.Eventually(t, func() bool {
			tasks, err := store.inspector.ListRetryTasks("emails")
			return err == nil && len(tasks) == 1
		}, middlewaretest.Patience, 10*time.Millisecond)

		depth := store.depths()["emails"]
		assert.Equal(t, queued, depth.Queued)
		assert.EqualValues(t, 1, depth.Ended, "a failed attempt has ended too")
		assert.InDelta(t, max(-delay, 0), depth.OldestQueued, float64(time.Minute))
	}
}

// StartWorker waits for the server's first heartbeat. The server takes tasks, unlike the suite's worker, and holds them.
func (s *asynqStore) StartWorker(ctx context.Context, slots int, queues ...string) (func() error, error) {
	config := asynqConfig(queues[0], slots)
	for _, queue := range queues {
		config.Queues[queue] = 1
	}
	before := s.countServers(ctx)
	server := asynq.NewServerFromRedisClient(dialRedis(s.t, s.redis.Options().Addr), config)
	if err := server.Start(asynq.HandlerFunc(func(ctx context.Context, _ *asynq.Task) error { <-ctx.Done(); return ctx.Err() })); err != nil {
		return nil, err
	}
	s.t.Cleanup(server.Shutdown)
	require.Eventually(s.t, func() bool { return s.countServers(ctx) > before }, time.Minute, 10*time.Millisecond)
	return func() error { server.Shutdown(); return nil }, nil
}

func (s *asynqStore) countServers(ctx context.Context) int64 {
	return int64(len(s.redis.Keys(ctx, "asynq:servers:*").Val()))
}
