package redissource_test

import (
	"context"
	"crypto/rand"
	"errors"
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
		redis.call('HSET', process, 'info', '{"version":"8.1.7","concurrency":1,"queues":["' .. queue .. '"]}')
		redis.call('HSET', process .. ':work', 'thread', cjson.encode({queue = queue, payload = job}))
		return process`, nil, queue, rand.Text()).Text()
}

func (s sidekiqStore) Finish(ctx context.Context, queue, process string) error {
	return s.client.Eval(ctx, `redis.call('INCR', 'stat:processed') return redis.call('DEL', unpack(KEYS))`, []string{process + ":work", "queue:sq|" + process + "|" + queue}).Err()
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
			assert.Zero(t, depthsOf(t, source)["mailers"].Workers, "a quiet process takes no jobs")

			do(t, client, "SADD", "paused", "critical")
			named := newSidekiq(t, client, "critical", "reports", "mailer")
			assert.Equal(t, core.QueueDepth{Queue: "critical", Running: 1, Other: paused(2), Workers: 1, WorkersKnown: true, Slots: 3, ServedWith: []string{"default"}}, depthsOf(t, named)["critical"])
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
	assert.Equal(t, map[string]counts{"default": {8, 2}, "critical": {2, 1}}, countsOf(t, source))
}

func TestSidekiqKeepsReadingTheQueuesThatItsWorkersServed(t *testing.T) {
	client := startRedis(t)
	loadDump(t, client, "sidekiq-8.1", `"quiet" "true"`, `"quiet" "false"`)
	source := newSidekiq(t, client, "critical")
	assert.Equal(t, map[string]counts{"critical": {2, 1}, "default": {8, 2}}, countsOf(t, source))
	all := newSidekiq(t, client)
	assert.Equal(t, "mailers", depthsOf(t, all)["mailers"].Pool)
	assert.Contains(t, doubtsOf(t, all), `Queues "critical" and "mailers" have no worker in common`)

	do(t, client, "DEL", "processes")
	depths := depthsOf(t, source)
	assert.EqualValues(t, 8, depths["default"].Queued)
	assert.Equal(t, []string{"default"}, depths["critical"].ServedWith)
}

func TestSidekiqRecordsThatCannotBeReadAreUnknown(t *testing.T) {
	const process = "worker-a:27537:81d4e92d758a"
	for name, c := range map[string]struct {
		commands     [][]any
		running      int64
		workersKnown bool
	}{
		"a newer version":           {[][]any{{"HSET", process, "info", `{"version":"9.0.0","queues":["default"]}`}}, 2, false},
		"one that moves its jobs":   {[][]any{{"HSET", process, "info", `{"version":"9.0.0"}`}, {"DEL", process + ":work"}}, -1, false},
		"info that is not JSON":     {[][]any{{"HSET", process, "info", "\xff{"}}, 2, false},
		"queues of another type":    {[][]any{{"HSET", process, "info", `{"queues":{"default":1}}`}}, 2, false},
		"a job that is not JSON":    {[][]any{{"HSET", process + ":work", "thread", "?"}}, -1, true},
		"a process of another type": {[][]any{{"SET", process, "?"}}, -1, false},
	} {
		client := startRedis(t)
		loadDump(t, client, "sidekiq-8.1")
		for _, command := range c.commands {
			do(t, client, command...)
		}
		source := newSidekiq(t, client)
		assert.Equal(t, counts{8, c.running}, countsOf(t, source)["default"], name)
		assert.Equal(t, c.workersKnown, depthsOf(t, source)["default"].WorkersKnown, name)
		assert.Contains(t, doubtsOf(t, source), "malformed, or of a Sidekiq newer than 8", name)
	}
}

func TestSidekiqLimitFetch(t *testing.T) {
	client := startRedis(t)
	loadDump(t, client, "sidekiq-8.1")
	do(t, client, "SET", "limit_fetch:pause:critical", 1)
	do(t, client, "SET", "limit_fetch:limit:default", 5)
	assert.Equal(t, map[string]counts{"critical": {0, 1}, "default": {3, 2}}, countsOf(t, newSidekiq(t, client, "critical")))
}

func TestSidekiqSharesOutTheJobsThatAreDueSoon(t *testing.T) {
	client := startRedis(t)
	at := time.Now().Add(5*time.Minute - time.Second).Unix()
	for i := range 1000 {
		do(t, client, "ZADD", "schedule", float64(at)+float64(i)/1e4, sidekiqJob([]string{"emails", "reports"}[i/750], ""))
	}
	depths := depthsOf(t, newSidekiq(t, client))
	for queue, jobs := range map[string]int64{"emails": 750, "reports": 250} {
		require.Len(t, depths[queue].Due, 1)
		assert.Equal(t, jobs, depths[queue].Due[0].Jobs)
	}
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
	do(t, store.client, "HSET", "worker", "info", "{}", "busy", 0)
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

func (s sidekiqStore) StartWorker(ctx context.Context, slots int, queues ...string) (func() error, error) {
	process := rand.Text()
	info := fmt.Sprintf(`{"version":"8.1.7","queues":["%s"]}`, strings.Join(queues, `","`))
	err := errors.Join(s.client.SAdd(ctx, "processes", process).Err(), s.client.HSet(ctx, process, "info", info, "concurrency", slots).Err())
	return func() error { return s.client.SRem(ctx, "processes", process).Err() }, err
}
