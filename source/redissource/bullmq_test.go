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

// bullMQStore writes the keys as BullMQ does. The live tests run the same suite through BullMQ itself.
type bullMQStore struct {
	sleeper
	client *redis.Client
	queues []string
}

func openBullMQ(t *testing.T, queues ...string) bullMQStore {
	store := bullMQStore{client: startRedis(t), queues: queues}
	for _, queue := range queues {
		do(t, store.client, "HSET", "bull:"+queue+":meta", "version", "bullmq:6.9.0")
	}
	return store
}

func (s bullMQStore) NewSource() (core.Source, error) {
	return redissource.NewBullMQ(s.client, redissource.BullMQConfig{Queues: s.queues})
}

func (s bullMQStore) eval(ctx context.Context, queue, script string, args ...any) (string, error) {
	const head = `local function key(name) return KEYS[1] .. name end
		local function emit(event, id) redis.call('XADD', key('events'), '*', 'event', event, 'jobId', id) return id end
		local id = ARGV[1] `
	return s.client.Eval(ctx, head+script, []string{"bull:" + queue + ":"}, args...).Text()
}

func (s bullMQStore) Enqueue(ctx context.Context, queue string, delay time.Duration) error {
	_, err := s.eval(ctx, queue, `redis.call('HSET', key(id), 'timestamp', ARGV[2])
		if ARGV[3] == '0' then redis.call('LPUSH', key('wait'), id) else redis.call('ZADD', key('delayed'), (ARGV[2] + ARGV[3]) * 4096, id) end
		return emit('added', id)`, rand.Text(), time.Now().UnixMilli(), delay.Milliseconds())
	return err
}

func (s bullMQStore) Claim(ctx context.Context, queue string) (string, error) {
	return s.eval(ctx, queue, `for _, lost in ipairs(redis.call('LRANGE', key('active'), 0, -1)) do
			if redis.call('EXISTS', key(lost .. ':lock')) == 0 then redis.call('LREM', key('active'), 1, lost) redis.call('RPUSH', key('wait'), lost) end
		end
		id = redis.call('RPOPLPUSH', key('wait'), key('active'))
		redis.call('SET', key(id .. ':lock'), 'token')
		return emit('active', id)`)
}

func (s bullMQStore) Finish(ctx context.Context, queue, id string) error {
	_, err := s.eval(ctx, queue, `redis.call('LREM', key('active'), 1, id) return emit('completed', id)`, id)
	return err
}

func (s bullMQStore) Abandon(ctx context.Context, queue, id string) error {
	return s.client.Del(ctx, "bull:"+queue+":"+id+":lock").Err()
}

func (s bullMQStore) Purge(ctx context.Context, queue string) error {
	return s.client.Del(ctx, "bull:"+queue+":wait").Err()
}

func newBullMQ(t testing.TB, client redis.UniversalClient, queues ...string) *redissource.Source {
	source, err := redissource.NewBullMQ(client, redissource.BullMQConfig{Queues: queues})
	require.NoError(t, err)
	return source
}

func TestBullMQPassesTheSuite(t *testing.T) {
	t.Parallel()
	coretest.RunSourceSuite(t, coretest.SourceLimits{}, func(t *testing.T, queues []string) coretest.SourceStore {
		return openBullMQ(t, queues...)
	})
}

func TestBullMQDump(t *testing.T) {
	client := startRedis(t)
	loadDump(t, client, "bullmq-6.9")
	source := newBullMQ(t, client, "emails", "reports", "capped", "crashed", "idle")
	assert.Equal(t, map[string]counts{"emails": {9, 3}, "reports": {}, "capped": {0, 2}, "crashed": {2, 0}, "idle": {}}, countsOf(t, source))
	depths := depthsOf(t, source)
	assert.Equal(t, map[string]int64{"paused": 5, "limited": 0}, depths["reports"].Other)
	assert.Equal(t, map[string]int64{"paused": 0, "limited": 6}, depths["capped"].Other)
	assert.Empty(t, doubtsOf(t, source))

	assertReadySince(t, source, "emails", 1798312620.432)
	do(t, client, "DEL", "bull:emails:wait")
	assertReadySince(t, source, "emails", 1798312622.417) // of the lower priority
	do(t, client, "DEL", "bull:emails:prioritized")
	assertReadySince(t, source, "emails", 1798312623.096)
	do(t, client, "DEL", "bull:emails:delayed")
	do(t, client, "RPUSH", "bull:emails:wait", "13") // promoted
	do(t, client, "HSET", "bull:emails:13", "delay", 0)
	assertReadySince(t, source, "emails", 1798312623.096)
	do(t, client, "RPUSH", "bull:emails:wait", "3") // retried
	assert.Zero(t, depthsOf(t, source)["emails"].OldestQueued)

	do(t, client, "DEL", "bull:capped:1:lock", "bull:capped:2:lock")
	assert.Equal(t, counts{2, 0}, countsOf(t, source)["capped"], "dead workers' jobs must not hold the limit against a wake")
}

func TestBullMQ5KeepsPausedJobsInAListOfTheirOwn(t *testing.T) {
	store := openBullMQ(t, "emails")
	do(t, store.client, "HSET", "bull:emails:meta", "version", "bullmq:5.81.6", "paused", 1)
	do(t, store.client, "LPUSH", "bull:emails:paused", 1, 2)
	depth := depthsOf(t, newBullMQ(t, store.client, "emails"))["emails"]
	assert.Equal(t, [2]int64{0, 2}, [2]int64{depth.Queued, depth.Other["paused"]})
}

func TestBullMQGlobalRateLimit(t *testing.T) {
	client := startRedis(t)
	loadDump(t, client, "bullmq-6.9")
	source := newBullMQ(t, client, "emails")
	do(t, client, "HSET", "bull:emails:meta", "max", 5, "duration", 60_000)
	do(t, client, "SET", "bull:emails:limiter", 3)
	assert.Equal(t, counts{2, 3}, countsOf(t, source)["emails"])

	do(t, client, "SET", "bull:emails:limiter", 5)
	depth := depthsOf(t, source)["emails"]
	assert.EqualValues(t, 1, depth.Queued)
	assert.EqualValues(t, 8, depth.Other["limited"])
	assert.Equal(t, time.Microsecond, depth.OldestQueued, "it is known, and no backlog")
}

func TestBullMQHoldsBackOnlyWhatCannotStartInTime(t *testing.T) {
	store := openBullMQ(t, "emails")
	for range 400 {
		require.NoError(t, store.Enqueue(t.Context(), "emails", 0))
	}
	source := newBullMQ(t, store.client, "emails")
	do(t, store.client, "SET", "bull:emails:limiter", 1<<53-1, "EX", 1200)
	assert.Equal(t, counts{}, countsOf(t, source)["emails"], "a worker has called rateLimit")
	do(t, store.client, "EXPIRE", "bull:emails:limiter", 300)
	assert.Equal(t, []core.DueJobs{{In: 5 * time.Minute, Jobs: 400}}, depthsOf(t, source)["emails"].Due)
	do(t, store.client, "EXPIRE", "bull:emails:limiter", 50)
	assert.Equal(t, counts{400, 0}, countsOf(t, source)["emails"], "it is about to end")

	do(t, store.client, "DEL", "bull:emails:limiter")
	do(t, store.client, "HSET", "bull:emails:meta", "max", 5, "duration", 200)
	assert.Equal(t, counts{400, 0}, countsOf(t, source)["emails"])
	hurried, err := redissource.NewBullMQ(store.client, redissource.BullMQConfig{Queues: []string{"emails"}, TargetWait: 10 * time.Second})
	require.NoError(t, err)
	assert.Equal(t, counts{250, 0}, countsOf(t, hurried)["emails"])
}

func TestBullMQReadsOtherVersions(t *testing.T) {
	store := openBullMQ(t, "emails")
	require.NoError(t, store.Enqueue(t.Context(), "emails", 0))
	source := newBullMQ(t, store.client, "emails")
	for version, doubted := range map[string]bool{"bullmq:1.0.0": false, "bullmq:7.0.0": true} {
		do(t, store.client, "HSET", "bull:emails:meta", "version", version)
		assert.Equal(t, counts{1, 0}, countsOf(t, source)["emails"])
		assert.Equal(t, doubted, doubtsOf(t, source) != "", version)
	}
}

func TestBullMQWorkersAreItsNamedConnections(t *testing.T) {
	store := openBullMQ(t, "emails")
	source := newBullMQ(t, store.client, "emails")
	assert.False(t, depthsOf(t, source)["emails"].WorkersKnown, "Redis may not let them take names")
	for name, database := range map[string]int{"bull:ZW1haWxz": 0, "bull:ZW1haWxz:w:a": 0, "bull:emails": 0, "bull:ZW1haWxz:qe": 0, "bull:ZW1haWxz:w:b": 1, "bull:cmVwb3J0cw==": 0} {
		worker := redis.NewClient(&redis.Options{Addr: store.client.Options().Addr, ClientName: name, DB: database})
		t.Cleanup(func() { worker.Close() })
		do(t, worker, "PING")
	}
	least, more := documentedRules(t)
	allowed, denied := newBullMQ(t, dialAs(t, store.client, least+" "+more["BullMQ"]), "emails"), newBullMQ(t, dialAs(t, store.client, least), "emails")
	depth := depthsOf(t, allowed)["emails"]
	assert.True(t, depth.WorkersKnown)
	assert.EqualValues(t, 3, depth.Workers)
	assert.Contains(t, doubtsOf(t, allowed), `also serve ["reports"]`)
	assert.False(t, depthsOf(t, denied)["emails"].WorkersKnown)
	assert.Contains(t, doubtsOf(t, denied), "Give this user the rule "+more["BullMQ"])
}

func TestBullMQRefusesWhatItCannotCount(t *testing.T) {
	client := startRedis(t)
	do(t, client, "HSET", "bull:old:meta", "version", "bull:4.16.5")
	do(t, client, "HSET", "bull:pro:meta", "version", "bullmq-pro:7.0.0")
	do(t, client, "ZADD", "bull:pro:groups", 1, "tenant")
	for queue, want := range map[string]string{
		"emial": `queue "emial": NOQUEUE BullMQ has no such queue: check its name`,
		"old":   "bull 4: use BullMQ 5 or 6", "pro": "groups of BullMQ Pro",
	} {
		_, err := newBullMQ(t, client, queue).Depth(t.Context())
		assert.ErrorContains(t, err, want)
	}
}

func TestBullMQEndedFollowsTheEventsAsFarAsItCan(t *testing.T) {
	store := openBullMQ(t, "emails")
	source := newBullMQ(t, store.client, "emails")
	run := func(jobs int, result string) {
		_, err := store.eval(t.Context(), "emails", fmt.Sprintf(`for _ = 1, %d do emit('active', 1) emit('completed', id) end return ''`, jobs), result)
		require.NoError(t, err)
	}
	known := func() bool { return depthsOf(t, source)["emails"].EndedKnown }

	run(1, "")
	assert.False(t, known(), "the first read only marks the place")
	run(3000, "")
	assertEnded(t, source, 3000, "over several pages")
	run(100, strings.Repeat("x", 50_000))
	assertEnded(t, source, 3100, "with large results")

	do(t, store.client, "DEL", "bull:emails:events")
	run(1, "")
	assert.False(t, known(), "too few events are left to tell a rate")
}

func TestBullMQEndedKeepsUpWithABusyQueue(t *testing.T) {
	store := openBullMQ(t, "emails")
	source := newBullMQ(t, store.client, "emails")
	next := time.Now().Add(time.Hour).UnixMilli()
	run := func(jobs, keptEvents int) { // a job each millisecond
		do(t, store.client, "EVAL", `for at = ARGV[1], ARGV[1] + ARGV[2] - 1 do for i, event in ipairs({'active', 'completed'}) do
			redis.call('XADD', KEYS[1], 'MAXLEN', ARGV[3], string.format('%.0f-%d', at, i), 'event', event) end end return 1`, 1, "bull:emails:events", next, jobs, keptEvents)
		next += int64(jobs)
	}
	run(1, 10)
	depthsOf(t, source)
	run(10_000, 5000)
	assertEnded(t, source, 10_000, "most events were trimmed")
	run(10_000, 50_000)
	assertEnded(t, source, 20_000, "there are more than a read goes through")
}
