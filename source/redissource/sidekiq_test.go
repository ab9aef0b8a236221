package redissource_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
	"github.com/scalesignal/scalesignal/source/redissource"
)

// sidekiqStore writes the keys as Sidekiq 8 does. Each claim is a process of its own, whose heartbeat comes at once.
type sidekiqStore struct {
	sleeper
	client *redis.Client
	queues []string
}

func sidekiqJob(queue, args string) string {
	return fmt.Sprintf(`{"retry":true,"args":[%s],"queue":%q,"class":"Send","jid":%q,"enqueued_at":%d}`, args, queue, rand.Text(), time.Now().UnixMilli())
}

func (s sidekiqStore) NewSource() (core.Source, error) {
	return redissource.NewSidekiq(s.client, redissource.SidekiqConfig{Queues: s.queues})
}

func (s sidekiqStore) Enqueue(ctx context.Context, queue string, delay time.Duration) error {
	if delay != 0 {
		return s.client.ZAdd(ctx, "schedule", redis.Z{Score: float64(time.Now().Add(delay).UnixMilli()) / 1e3, Member: sidekiqJob(queue, "")}).Err()
	}
	return s.client.Eval(ctx, `redis.call('SADD', 'queues', ARGV[1]) return redis.call('LPUSH', 'queue:' .. ARGV[1], ARGV[2])`, nil, queue, sidekiqJob(queue, "")).Err()
}

// Claim keeps the job in a list of the process, as Sidekiq Pro does, and first rescues any of a dead process.
func (s sidekiqStore) Claim(ctx context.Context, queue string) (string, error) {
	return s.client.Eval(ctx, `local queue, process = ARGV[1], ARGV[2]
		local from = 'queue:' .. queue
		for _, other in ipairs(redis.call('SMEMBERS', 'processes')) do
			local held = 'queue:sq|' .. other .. '|' .. queue
			if redis.call('EXISTS', other) == 0 and redis.call('EXISTS', held) == 1 then from = held end
		end
		local job = redis.call('RPOPLPUSH', from, 'queue:sq|' .. process .. '|' .. queue)
		redis.call('SADD', 'processes', process)
		redis.call('HSET', process, 'info', '{"version":"8.1.7"}')
		redis.call('HSET', process .. ':work', 'thread', cjson.encode({queue = queue, payload = job}))
		return process`, nil, queue, rand.Text()).Text()
}

func (s sidekiqStore) Finish(ctx context.Context, queue, process string) error {
	return s.client.Del(ctx, process+":work", "queue:sq|"+process+"|"+queue).Err()
}

func (s sidekiqStore) Abandon(ctx context.Context, _, process string) error {
	return s.client.Del(ctx, process, process+":work").Err()
}

func (s sidekiqStore) Purge(ctx context.Context, queue string) error {
	return s.client.Del(ctx, "queue:"+queue).Err()
}

func newSidekiq(t testing.TB, client redis.UniversalClient, queues ...string) *redissource.Source {
	source, err := redissource.NewSidekiq(client, redissource.SidekiqConfig{Queues: queues})
	require.NoError(t, err)
	return source
}

func TestSidekiqPassesTheSuite(t *testing.T) {
	t.Parallel()
	// The queues and the processes are read one after the other.
	coretest.RunSourceSuite(t, coretest.SourceLimits{Settle: 20 * time.Millisecond}, func(t *testing.T, queues []string) coretest.SourceStore {
		client := startRedis(t)
		do(t, client, "SET", "stat:processed", 0)
		return sidekiqStore{client: client, queues: queues}
	})
}

func TestSidekiqDumps(t *testing.T) {
	for dump, readySince := range map[string]map[string]float64{
		"sidekiq-6.4": {"default": 1798312348 - 21.973, "critical": 1798312348 - 16.224, "reports": 1798312348 - 15.181},
		"sidekiq-8.1": {"default": 1798312483 - 28.808, "critical": 1798312483 - 16.820, "reports": 1798312483 - 15.819},
	} {
		t.Run(dump, func(t *testing.T) {
			client := startRedis(t)
			loadDump(t, client, dump)
			source := newSidekiq(t, client)
			assert.Equal(t, map[string]counts{"default": {8, 2}, "critical": {2, 1}, "mailers": {1, 1}, "reports": {1, 0}}, countsOf(t, source))
			for queue, seconds := range readySince {
				assertReadySince(t, source, queue, seconds)
			}
			assert.Empty(t, doubtsOf(t, source))

			do(t, client, "SADD", "paused", "critical")
			named := newSidekiq(t, client, "critical", "reports", "mailer")
			assert.Equal(t, core.QueueDepth{Queue: "critical", Running: 1, Other: paused(2)}, depthsOf(t, named)["critical"])
			assert.Equal(t, `Sidekiq has no record of queue "mailer", and no process serves it, so it counts as empty. If it has jobs, check its name.`, doubtsOf(t, named))
		})
	}
}

func TestSidekiqInANamespace(t *testing.T) {
	client := startRedis(t)
	loadDump(t, client, "sidekiq-6.4")
	for _, key := range client.Keys(t.Context(), "*").Val() {
		do(t, client, "RENAME", key, "shop:"+key)
	}
	_, err := newSidekiq(t, client).Depth(t.Context())
	require.ErrorContains(t, err, "none of Sidekiq's keys: check its number and the namespace")

	source, err := redissource.NewSidekiq(client, redissource.SidekiqConfig{Queues: []string{"default"}, Namespace: "shop"})
	require.NoError(t, err)
	assert.Equal(t, map[string]counts{"default": {8, 2}}, countsOf(t, source))
}

func TestSidekiqRefusesANewerVersion(t *testing.T) {
	client := startRedis(t)
	loadDump(t, client, "sidekiq-8.1", "8.1.7", "9.0.0")
	_, err := newSidekiq(t, client).Depth(t.Context())
	assert.ErrorContains(t, err, "runs Sidekiq 9: use Sidekiq 6 to 8")
}

func TestSidekiqEndedIsKnownOnlyWithOneQueue(t *testing.T) {
	store := sidekiqStore{client: startRedis(t)}
	require.NoError(t, store.Enqueue(t.Context(), "emails", 0))
	do(t, store.client, "SET", "stat:processed", 7)
	assertEnded(t, newSidekiq(t, store.client), 7)
	assert.False(t, depthsOf(t, newSidekiq(t, store.client, "reports"))["reports"].EndedKnown)

	require.NoError(t, store.Enqueue(t.Context(), "reports", 0))
	assert.False(t, depthsOf(t, newSidekiq(t, store.client, "emails"))["emails"].EndedKnown)
}

func TestSidekiqIsNotMisledByArguments(t *testing.T) {
	client := startRedis(t)
	do(t, client, "ZADD", "retry", 1e9, sidekiqJob("emails", `{"queue":"reports"}`), 1e9, sidekiqJob(`say "hi"`, ""))
	do(t, client, "LPUSH", "queue:reports", "not JSON")
	source := newSidekiq(t, client, "emails", "reports", `say "hi"`)
	assert.Equal(t, map[string]counts{"emails": {1, 0}, "reports": {1, 0}, `say "hi"`: {1, 0}}, countsOf(t, source))
	assert.Zero(t, depthsOf(t, source)["reports"].OldestQueued)
}

func TestSidekiqDueJobsBeyondTheScan(t *testing.T) {
	store := sidekiqStore{client: startRedis(t)}
	for range 350 {
		require.NoError(t, store.Enqueue(t.Context(), "reports", -2*time.Second))
	}
	for range 5 {
		require.NoError(t, store.Enqueue(t.Context(), "emails", -time.Second))
	}
	reports, emails := newSidekiq(t, store.client, "reports"), newSidekiq(t, store.client, "emails")
	depth := depthsOf(t, reports)["reports"]
	assert.EqualValues(t, 300, depth.Queued)
	assert.True(t, depth.QueuedCapped)
	assert.Equal(t, counts{1, 0}, countsOf(t, emails)["emails"], "only a process can tell whose the rest are")

	do(t, store.client, "SADD", "processes", "worker")
	do(t, store.client, "HSET", "worker", "info", "{}")
	assert.False(t, depthsOf(t, reports)["reports"].QueuedCapped, "they are about to be promoted")
	do(t, store.client, "ZADD", "schedule", 1e9, sidekiqJob("reports", `"`+strings.Repeat("x", 1e6)+`"`))
	depth = depthsOf(t, reports)["reports"]
	assert.EqualValues(t, 1, depth.Queued, "the scan also stops at a size")
	assert.True(t, depth.QueuedCapped, "the processes are behind")
}

// addSidekiqProcesses adds processes whose threads all run jobs of the queue "emails".
func addSidekiqProcesses(t testing.TB, client *redis.Client, processes, threads int) {
	do(t, client, "EVAL", `for process = 1, ARGV[1] do
			redis.call('SADD', 'processes', process)
			redis.call('HSET', process, 'info', '{"version":"8.1.7","queues":["emails"]}')
			for thread = 1, ARGV[2] do redis.call('HSET', process .. ':work', thread, ARGV[3]) end
		end return 1`, 0, processes, threads, fmt.Sprintf(`{"queue":"emails","payload":%q}`, sidekiqJob("emails", "")))
}

func TestSidekiqCountsALargeFleet(t *testing.T) {
	client := startRedis(t)
	addSidekiqProcesses(t, client, 230, 15)
	assert.Equal(t, map[string]counts{"emails": {0, 230 * 15}}, countsOf(t, newSidekiq(t, client)))
}
