package redissource_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/source/redissource"
)

func celeryMessage(queue string, delay time.Duration) string {
	eta := "null"
	if delay != 0 {
		eta = time.Now().Add(delay).In(time.FixedZone("", -5*3600)).Format(`"2006-01-02T15:04:05.000000-07:00"`)
	}
	return fmt.Sprintf(`{"body": %q, "headers": {"task": "send", "eta": %s}, "properties": {"delivery_info": {"routing_key": %q}}}`,
		strings.Repeat("W1sw", 220), eta, queue)
}

// celeryBeat publishes a worker's event, sent at the given second of its own clock.
func celeryBeat(ctx context.Context, client *redis.Client, worker string, second, active, processed int) error {
	event := fmt.Appendf(nil, `{"type": "worker-heartbeat", "hostname": %q, "pid": 1, "freq": 2.0, "timestamp": %d, "active": %d, "processed": %d}`,
		worker, second, active, processed)
	message, err := json.Marshal(map[string][]byte{"body": event})
	if err != nil {
		return err
	}
	return client.Publish(ctx, fmt.Sprintf("/%d.celeryev/worker.heartbeat", client.Options().DB), message).Err()
}

func newCelery(t testing.TB, client redis.UniversalClient, config redissource.CeleryConfig) *redissource.Source {
	source, err := redissource.NewCelery(client, config)
	require.NoError(t, err)
	return source
}

// warm makes the first read of each source at the same time, since each listens for some seconds.
func warm(t testing.TB, sources ...*redissource.Source) {
	var group sync.WaitGroup
	for _, source := range sources {
		group.Go(func() {
			_, err := source.Depth(t.Context())
			assert.NoError(t, err)
		})
	}
	group.Wait()
}

// withoutChannels returns a client of the same server that may not subscribe.
func withoutChannels(t *testing.T, admin *redis.Client) *redis.Client {
	return dialAs(t, admin, "~* +@all resetchannels")
}

// celeryStore writes the keys as Celery does, and has a worker for each queue, whose heartbeat comes at once.
type celeryStore struct {
	sleeper
	t              *testing.T
	client, reader *redis.Client
	config         redissource.CeleryConfig
	warmed         *redissource.Source

	mu                sync.Mutex
	second            int
	active, processed map[string]int
}

func (s *celeryStore) NewSource() (core.Source, error) {
	if source := s.warmed; source != nil {
		s.warmed = nil
		return source, nil
	}
	go func() {
		for ctx := s.t.Context(); ctx.Err() == nil; time.Sleep(500 * time.Millisecond) {
			for _, queue := range s.config.Queues {
				_ = s.beat(ctx, queue, 0, 0) // it fails only as the test ends
			}
		}
	}()
	return redissource.NewCelery(s.reader, s.config)
}

func (s *celeryStore) beat(ctx context.Context, queue string, active, processed int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.second, s.active[queue], s.processed[queue] = s.second+2, s.active[queue]+active, s.processed[queue]+processed
	return celeryBeat(ctx, s.client, queue+"@host", s.second, s.active[queue], s.processed[queue])
}

func (s *celeryStore) Enqueue(ctx context.Context, queue string, delay time.Duration) error {
	return s.client.LPush(ctx, queue, celeryMessage(queue, delay)).Err()
}

// Claim first restores any task whose visibility timeout has passed.
func (s *celeryStore) Claim(ctx context.Context, queue string) (string, error) {
	tag := rand.Text()
	err := s.client.Eval(ctx, `local queue, tag, now, acks_late = unpack(ARGV)
		local lost = redis.call('ZRANGEBYSCORE', 'unacked_index', 0, 0)[1]
		if lost then redis.call('ZREM', 'unacked_index', lost) end
		local message = lost and '{}' or redis.call('RPOP', queue)
		if acks_late == '1' then
			redis.call('ZADD', 'unacked_index', now, tag)
			redis.call('HSET', 'unacked', tag, '[' .. message .. ', "", "' .. queue .. '"]')
		end
		return 1`, nil, queue, tag, time.Now().Unix(), s.config.AcksLate).Err()
	if err != nil {
		return "", err
	}
	return tag, s.beat(ctx, queue, 1, 1)
}

func (s *celeryStore) Finish(ctx context.Context, queue, tag string) error {
	if err := s.client.ZRem(ctx, "unacked_index", tag).Err(); err != nil {
		return err
	}
	return s.beat(ctx, queue, -1, 0)
}

// Abandon leaves a task with acks_late to its visibility timeout. Any other is lost, and its producer sends it again.
func (s *celeryStore) Abandon(ctx context.Context, queue, tag string) error {
	if err := s.beat(ctx, queue, -1, -1); err != nil {
		return err
	}
	if s.config.AcksLate {
		return s.client.ZAdd(ctx, "unacked_index", redis.Z{Member: tag}).Err()
	}
	return s.Enqueue(ctx, queue, 0)
}

func (s *celeryStore) Purge(ctx context.Context, queue string) error {
	return s.client.Del(ctx, queue).Err()
}

func openCelery(t *testing.T, client, reader *redis.Client, config redissource.CeleryConfig) *celeryStore {
	return &celeryStore{t: t, client: client, reader: reader, config: config, active: map[string]int{}, processed: map[string]int{}}
}

func TestCeleryPassesTheSuiteByHeartbeats(t *testing.T) {
	t.Parallel()
	// Each case has a database of its own, whose first reader is warmed beforehand with the others.
	const databases = 32
	addr := testenv.Redis(t, "--databases", fmt.Sprint(databases))
	var stores []*celeryStore
	coretest.RunSourceSuite(t, coretest.SourceLimits{NoAge: true, Settle: 250 * time.Millisecond}, func(subtest *testing.T, queues []string) coretest.SourceStore {
		if stores == nil {
			var sources []*redissource.Source
			for database := range databases {
				client := redis.NewClient(&redis.Options{Addr: addr, DB: database, ContextTimeoutEnabled: true})
				t.Cleanup(func() { client.Close() })
				store := openCelery(t, client, client, redissource.CeleryConfig{Queues: queues, Workers: "{queue}@*"})
				store.warmed = newCelery(t, client, store.config)
				stores, sources = append(stores, store), append(sources, store.warmed)
			}
			warm(subtest, sources...)
		}
		store := stores[0]
		store.t, stores = subtest, stores[1:]
		for _, queue := range queues {
			require.NoError(subtest, store.beat(subtest.Context(), queue, 0, 0))
		}
		return store
	})
}

func TestCeleryPassesTheSuiteByAcksLate(t *testing.T) {
	t.Parallel()
	// A new task's queue is read just after the lists.
	coretest.RunSourceSuite(t, coretest.SourceLimits{NoAge: true, Settle: 20 * time.Millisecond}, func(t *testing.T, queues []string) coretest.SourceStore {
		client := startRedis(t)
		return openCelery(t, client, withoutChannels(t, client), redissource.CeleryConfig{Queues: queues, AcksLate: true})
	})
}

func awaitCounts(t *testing.T, source core.Source, want map[string]counts) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.Equal(c, want, countsOf(t, source)) }, 10*time.Second, 20*time.Millisecond)
}

func TestCeleryDump(t *testing.T) {
	t.Parallel()
	client, ctx := startRedis(t), t.Context()
	loadDump(t, client, "celery-5.6")
	ageCeleryTasks(t, client, time.Minute)
	workers := client.PSubscribe(ctx, "/0.celery.pidbox")
	_, err := workers.Receive(ctx)
	require.NoError(t, err)

	type config = redissource.CeleryConfig
	all := newCelery(t, client, config{Queues: []string{"celery", "reports", "emails"}})
	early := newCelery(t, client, config{Queues: []string{"celery"}, Workers: "early@*"})
	late := newCelery(t, client, config{Queues: []string{"reports"}, Workers: "late@*", AcksLate: true})
	emails := newCelery(t, client, config{Queues: []string{"emails", "emials"}, Workers: "emails@*"})
	unaware := newCelery(t, client, config{Queues: []string{"celery"}})
	warm(t, all, early, late, emails, unaware)

	// The workers are registered and subscribed, but send no heartbeats.
	assert.Equal(t, map[string]counts{"celery": {13, -1}, "reports": {11, -1}, "emails": {4, -1}}, countsOf(t, all))
	assert.Contains(t, doubtsOf(t, all), `worker "early@worker-a" is registered, but not heard`)
	assert.Equal(t, counts{3, 8}, countsOf(t, late)["reports"])
	assert.Contains(t, doubtsOf(t, late), `Prefetched tasks of ["reports"] count as running`)
	assert.Equal(t, map[string]counts{"emails": {4, 0}, "emials": {}}, countsOf(t, emails))
	assert.Contains(t, doubtsOf(t, emails), `Celery has no record of queue "emials"`)

	require.NoError(t, celeryBeat(ctx, client, "early@worker-a", 0, 2, 2))
	require.NoError(t, celeryBeat(ctx, client, "late@worker-a", 0, 2, 2))
	awaitCounts(t, early, map[string]counts{"celery": {13, 2}})
	awaitCounts(t, late, map[string]counts{"reports": {9, 2}})
	awaitCounts(t, all, map[string]counts{"celery": {13, 4}, "reports": {11, 0}, "emails": {4, 0}})
	assert.Empty(t, doubtsOf(t, early))
	assert.Contains(t, doubtsOf(t, all), "every worker counts as this fleet's")
	assert.Contains(t, doubtsOf(t, emails), `such as "early@worker-a", matches "emails@*"`)
	assert.Equal(t, counts{13, -1}, countsOf(t, unaware)["celery"])
	assert.Contains(t, doubtsOf(t, unaware), `Celery also has ["emails" "reports"]`)
	assert.Contains(t, doubtsOf(t, unaware), `workers also serve queue "reports"`)

	require.NoError(t, celeryBeat(ctx, client, "early@worker-a", 2, 1, 5))
	awaitCounts(t, early, map[string]counts{"celery": {13, 1}})
	assert.EqualValues(t, 4, depthsOf(t, early)["celery"].Ended)

	require.NoError(t, celeryBeat(ctx, client, "early@worker-a", 3, 0, 0))
	awaitCounts(t, early, map[string]counts{"celery": {13, -1}})
	assert.Contains(t, doubtsOf(t, early), `several workers are named "early@worker-a"`)

	do(t, client, "PUBLISH", "/0.celeryev/worker.heartbeat", "a secret that is not JSON")
	awaitCounts(t, late, map[string]counts{"reports": {3, 8}})
	assert.Contains(t, doubtsOf(t, late), "Set event_serializer to json")
	assert.NotContains(t, doubtsOf(t, late), "secret")
}

func TestCelerySilenceIsZeroOnlyWithNoSignOfAWorker(t *testing.T) {
	t.Parallel()
	client, ctx := startRedis(t), t.Context()
	source := newCelery(t, client, redissource.CeleryConfig{Queues: []string{"emails"}})
	read := func() counts { return countsOf(t, source)["emails"] }

	hurried, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	depths, err := source.Depth(hurried)
	require.NoError(t, err)
	assert.True(t, depths[0].RunningUnknown, "it has not listened for long enough")
	assert.Equal(t, counts{}, read())

	do(t, client, "SADD", "_kombu.binding.celery.pidbox", "\x06\x16\x06\x16celery@host.celery.pidbox")
	assert.Equal(t, counts{}, read(), "a killed worker stays registered, but nobody is subscribed")
	_, err = client.PSubscribe(ctx, "/0.celery.pidbox").Receive(ctx)
	require.NoError(t, err)
	assert.Equal(t, counts{0, -1}, read())
	do(t, client, "LPUSH", "emails", celeryMessage("emails", 0))
	assert.Equal(t, []counts{{1, -1}, {1, 0}}, []counts{read(), read()}, "a worker would have taken the task by now")

	do(t, client, "DEL", "_kombu.binding.celery.pidbox")
	holdCeleryTasks(t, client, 1, celeryMessage("emails", 0), "", "emails")
	assert.Equal(t, counts{2, -1}, read(), "someone has just taken a task")

	require.NoError(t, celeryBeat(ctx, client, "celery@host", 0, 3, 3))
	awaitCounts(t, source, map[string]counts{"emails": {2, 3}})
	do(t, client, "CLIENT", "KILL", "TYPE", "pubsub")
	awaitCounts(t, source, map[string]counts{"emails": {2, -1}})
	assert.Equal(t, counts{2, -1}, read(), "the new subscription has heard nobody")
	require.NoError(t, celeryBeat(ctx, client, "celery@host", 2, 1, 3))
	awaitCounts(t, source, map[string]counts{"emails": {2, 1}})
}

// ageCeleryTasks makes every held task one that was taken so long ago.
func ageCeleryTasks(t *testing.T, client *redis.Client, age time.Duration) {
	for _, tag := range client.ZRange(t.Context(), "unacked_index", 0, -1).Val() {
		do(t, client, "ZADD", "unacked_index", time.Now().Add(-age).Unix(), tag)
	}
}

// A killed worker stays registered, and a monitor subscribes just as a worker does.
func TestACeleryFleetAtZeroWakesDespiteAKilledWorkerAndAMonitor(t *testing.T) {
	t.Parallel()
	client, ctx := startRedis(t), t.Context()
	register := func(worker string) {
		do(t, client, "SADD", "_kombu.binding.celery.pidbox", "\x06\x16\x06\x16"+worker+".celery.pidbox")
	}
	register("celery@killed")
	_, err := client.PSubscribe(ctx, "/0.celeryev/*").Receive(ctx)
	require.NoError(t, err)
	source := newCelery(t, client, redissource.CeleryConfig{Queues: []string{"emails"}})
	read := func() counts {
		countsOf(t, source)
		return countsOf(t, source)["emails"]
	}

	holdCeleryTasks(t, client, 2, celeryMessage("emails", 0), "", "emails")
	ageCeleryTasks(t, client, 10*time.Minute)
	assert.Equal(t, counts{2, -1}, read(), "a silent worker may be busy, and no other could take these yet")
	do(t, client, "LPUSH", "emails", celeryMessage("emails", 0))
	assert.Equal(t, counts{1, 2}, read(), "if a silent worker leaves a task waiting, it holds as many as it runs")
	ageCeleryTasks(t, client, time.Minute)
	assert.Equal(t, counts{3, -1}, read(), "a silent worker was alive a minute ago")
	do(t, client, "DEL", "emails")
	ageCeleryTasks(t, client, 2*time.Hour)
	assert.Equal(t, counts{2, 0}, read(), "a worker would have restored them")

	do(t, client, "DEL", "unacked_index")
	register("celery@heard")
	require.NoError(t, celeryBeat(ctx, client, "celery@heard", 0, 1, 1))
	awaitCounts(t, source, map[string]counts{"emails": {0, 1}})
	offline, err := json.Marshal(map[string][]byte{"body": []byte(`{"type": "worker-offline", "hostname": "celery@heard", "active": 0, "processed": 1}`)})
	require.NoError(t, err)
	do(t, client, "PUBLISH", "/0.celeryev/worker.offline", offline)
	awaitCounts(t, source, map[string]counts{"emails": {}})

	holdCeleryTasks(t, client, 1, celeryMessage("other", 0), "", "other")
	assert.Equal(t, counts{}, read(), "with no worker, it does not matter whose they would be")
	register("celery@silent")
	assert.Equal(t, counts{0, -1}, read())
}

// holdCeleryTasks adds tasks that a worker has just taken.
func holdCeleryTasks(t testing.TB, client *redis.Client, tasks int, message, exchange, routingKey string) {
	do(t, client, "EVAL", `for i = 1, ARGV[1] do
			redis.call('ZADD', 'unacked_index', ARGV[2], ARGV[3] .. i)
			redis.call('HSET', 'unacked', ARGV[3] .. i, ARGV[4])
		end return 1`, 0, tasks, float64(time.Now().UnixMicro())/1e6, rand.Text(), fmt.Sprintf(`[%s, %q, %q]`, message, exchange, routingKey))
}

func TestCeleryRoutesAndPriorities(t *testing.T) {
	client := startRedis(t)
	config := redissource.CeleryConfig{Queues: []string{"emails", "feeds"}, AcksLate: true}
	do(t, client, "SADD", "_kombu.binding.emails", "emails::emails")
	_, err := newCelery(t, withoutChannels(t, client), config).Depth(t.Context())
	require.ErrorContains(t, err, "give the sep of its broker_transport_options")

	do(t, client, "SADD", "_kombu.binding.tasks", "mail::emails", `feed.#:^feed\..*?$:feeds`)
	for _, list := range []string{"emails", "emails:1", "emails:8"} {
		do(t, client, "LPUSH", list, celeryMessage("emails", -time.Second), celeryMessage("emails", time.Hour))
	}
	holdCeleryTasks(t, client, 1, celeryMessage("mail", 0), "tasks", "mail")
	holdCeleryTasks(t, client, 2, celeryMessage("feed.rss", 0), "tasks", "feed.rss")
	holdCeleryTasks(t, client, 4, celeryMessage("other", 0), "", `an "other"`)
	config.Separator = ":"
	assert.Equal(t, map[string]counts{"emails": {3, 1}, "feeds": {0, 2}}, countsOf(t, newCelery(t, withoutChannels(t, client), config)))
}

func TestCeleryTasksBeyondTheScans(t *testing.T) {
	client := startRedis(t)
	source := newCelery(t, withoutChannels(t, client), redissource.CeleryConfig{Queues: []string{"emails"}, AcksLate: true})
	delayed := celeryMessage("emails", time.Hour)
	holdCeleryTasks(t, client, 5000, delayed, "", "emails")
	assert.Equal(t, counts{}, countsOf(t, source)["emails"])
	holdCeleryTasks(t, client, 1, delayed, "", "emails")
	assert.Equal(t, counts{1, -1}, countsOf(t, source)["emails"], "the oldest may be due")
	assert.Contains(t, doubtsOf(t, source), "Workers hold over 5000 tasks")

	do(t, client, append([]any{"LPUSH", "emails"}, slices.Repeat([]any{delayed}, 1000)...)...)
	assert.Equal(t, counts{1, -1}, countsOf(t, source)["emails"])
}

func TestCeleryCountsDelayedTasksAlikeWhereverTheyAre(t *testing.T) {
	client := startRedis(t)
	source := newCelery(t, withoutChannels(t, client), redissource.CeleryConfig{Queues: []string{"emails"}, AcksLate: true})
	push := func(tasks int, delay time.Duration) {
		do(t, client, append([]any{"LPUSH", "emails"}, slices.Repeat([]any{celeryMessage("emails", delay)}, tasks)...)...)
	}
	soon := []core.DueJobs{{In: 5 * time.Minute, Jobs: 1400}}
	holdCeleryTasks(t, client, 1400, celeryMessage("emails", 5*time.Minute), "", "emails")
	assert.Equal(t, core.QueueDepth{Queue: "emails", Due: soon}, depthsOf(t, source)["emails"], "a worker holds them")
	do(t, client, "DEL", "unacked_index")
	push(1400, 5*time.Minute)
	assert.Equal(t, core.QueueDepth{Queue: "emails", Due: soon}, depthsOf(t, source)["emails"], "it has given them back")

	push(1, 0)
	push(7000, time.Hour)
	assert.Equal(t, counts{1, 0}, countsOf(t, source)["emails"], "one ready task among them wakes the fleet")
	push(30_000, time.Hour)
	assert.Equal(t, counts{1, 0}, countsOf(t, source)["emails"], "the list is too long to rule one out")
}

func TestCeleryKeepsAPausedWorkersCountWhileItIsConnected(t *testing.T) {
	t.Parallel()
	client, ctx := startRedis(t), t.Context()
	source := newCelery(t, client, redissource.CeleryConfig{})
	worker := client.PSubscribe(ctx, "/0.celery.pidbox")
	warm(t, source)
	// With this interval it is silent after 0.1 s.
	beat, err := json.Marshal(map[string][]byte{"body": []byte(`{"type": "worker-heartbeat", "hostname": "celery@a", "freq": 0.01, "active": 2, "processed": 2}`)})
	require.NoError(t, err)
	do(t, client, "PUBLISH", "/0.celeryev/worker.heartbeat", beat)
	awaitCounts(t, source, map[string]counts{"celery": {0, 2}})
	time.Sleep(300 * time.Millisecond)
	assert.Equal(t, core.QueueDepth{Queue: "celery", Running: 2, EndedKnown: true, Workers: 1, WorkersKnown: true}, depthsOf(t, source)["celery"])

	require.NoError(t, worker.Close())
	awaitCounts(t, source, map[string]counts{"celery": {}})
	_, err = client.PSubscribe(ctx, "/0.celery.pidbox").Receive(ctx)
	require.NoError(t, err)
	assert.Equal(t, counts{}, countsOf(t, source)["celery"], "another's connection does not bring it back")
}
