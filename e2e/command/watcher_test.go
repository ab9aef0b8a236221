package command

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

const redisPassword = "s3cr3t/p@ss word"

func TestWatcher(t *testing.T) {
	program, jobs := build(t, "./cmd/scalesignal"), startTable(t)
	query := readFile(t, "examples/internal/jobs/depth.sql")
	jobs.enqueue("1s", "1s", "1s")
	addRiverJobs(t, jobs)
	redisURL := startRedisWithJobs(t)

	postgres, err := url.Parse(jobs.url)
	require.NoError(t, err)
	postgresPassword, _ := postgres.User.Password()
	assertNoSecret := func(t *testing.T, p *process) {
		assert.NotContains(t, p.output(), postgresPassword)
		assert.NotContains(t, p.output(), "s3cr3t")
	}
	check := func(t *testing.T, storeURL string, flags ...string) (*process, sinktest.Fake, int) {
		cloud, environment := startCloudWatch(t)
		// As in the ECS module's output, which names no sink.
		environment = append(environment, "SCALESIGNAL_CLOUDWATCH_NAMESPACE=ScaleSignal", "SCALESIGNAL_INTERVAL=10s", "SCALESIGNAL_DETAIL=false", "SCALESIGNAL_SLOTS=8")
		p := start(t, program, append(environment, "SCALESIGNAL_STORE_URL="+storeURL), append([]string{"check"}, flags...)...)
		status := p.status(patience)
		assertNoSecret(t, p)
		return p, cloud, status
	}

	for _, fault := range []sinktest.Fault{sinktest.NoFault, sinktest.Delay} {
		t.Run("run stops on SIGTERM with cloud fault "+string(fault), func(t *testing.T) {
			cloud, environment := startCloudWatch(t)
			cloud.SetFault(fault)
			p := start(t, program, append(environment, "SCALESIGNAL_SINK=cloudwatch", "SCALESIGNAL_SOURCE=sql",
				"SCALESIGNAL_STORE_URL="+jobs.url, "SCALESIGNAL_SQL_QUERY="+query), "run")
			await(t, "the first push", func() bool { return len(cloud.Series()) > 0 })
			p.terminate(10 * time.Second) // Cloud Run's, the shortest

			requireNewest(t, 3, cloud.Series(), core.MetricQueued)
			_, reportsSlots := newest(cloud.Series(), core.MetricSlotsBusy)
			assert.False(t, reportsSlots)
			assert.GreaterOrEqual(t, cloud.Traffic().Requests, 2, "there is a last push")
			assert.Contains(t, p.output(), "event=stopped")
			assertNoSecret(t, p)
		})
	}

	for _, c := range []struct {
		url             string
		flags           []string
		queued, running float64
	}{
		{jobs.url, []string{"--source=sql", "--sql-query", query}, 3, 0},
		{jobs.url, []string{"--source=river", "--river-schema=river"}, 4, 1},
		{jobs.url, []string{"--source=river", "--river-schema=river", "--river-max-queued=2"}, 2, 1},
		{jobs.url, []string{"--source=river", "--river-schema=river", "--river-rescue-after=10m"}, 5, 0},
		{redisURL, []string{"--source=asynq"}, 1, 0},
		{redisURL, []string{"--source=redis-list", "--queues=mail", "--redis-key=queue:{queue}", "--list-processing-key=busy:{queue}"}, 5, 1},
		{redisURL, []string{"--source=redis-stream", "--queues=events", "--stream-group=workers", "--stream-claim-timeout=1h"}, 2, 1},
	} {
		t.Run("check reads "+c.flags[0], func(t *testing.T) {
			p, cloud, status := check(t, c.url, c.flags...)
			require.Zero(t, status)
			assert.Contains(t, p.output(), "Sent to CloudWatch namespace ScaleSignal in eu-west-1")
			assert.Equal(t, 1, cloud.Traffic().Requests)
			assert.Regexp(t, fmt.Sprintf(`jobs.queued +%v\n.*jobs.running +%v\n`, c.queued, c.running), p.output())
			assert.NotContains(t, p.output(), "Warning")
			requireOnlyTheProbe(t, cloud)
		})
	}

	t.Run("a dry run needs no sink, and warns of doubts", func(t *testing.T) {
		address := testenv.Redis(t, "--user", "default", "on", "nopass", "~*", "+@all", "-info")
		p := start(t, program, []string{"SCALESIGNAL_STORE_URL=redis://" + address}, "check", "--dry-run", "--source=redis-list", "--queues=mial")
		require.Zero(t, p.status(patience))
		assert.Contains(t, p.output(), "Warning: Redis would not answer INFO")
		assert.Contains(t, p.output(), `Warning: Redis has no key "mial"`)
	})

	t.Run("check with a target wants a list's running jobs", func(t *testing.T) {
		flags := []string{"--source=redis-list", "--queues=mail", "--target-wait-seconds=140", "--slots-per-instance=8"}
		p, _, status := check(t, redisURL, flags...)
		assert.Equal(t, 1, status)
		assert.Contains(t, p.stderr.String(), "--list-processing-key")

		p, _, status = check(t, redisURL, append(flags, "--list-processing-key=busy:{queue}")...)
		assert.Zero(t, status)
		assert.Contains(t, p.output(), "There is no size yet")
	})

	jobs.exec(`CREATE USER guest PASSWORD 's3cr3t'`)
	sql := []string{"--source=sql", "--sql-query", query}
	for _, c := range []struct {
		fix, url string
		flags    []string
	}{
		{"check the user and password", strings.Replace(jobs.url, postgresPassword, "s3cr3t", 1), sql},
		{"grant this user SELECT", strings.Replace(jobs.url, "postgres:"+postgresPassword, "guest:s3cr3t", 1), sql},
		{"check the database's name", strings.Replace(jobs.url, "/postgres?", "/missing?", 1), sql},
		{"TLS settings", strings.Replace(jobs.url, "=disable", "=require", 1), sql},
		{"run the queue's migrations", jobs.url, []string{"--source=river"}},
		{"half an interval to answer", jobs.url, []string{"--source=sql", "--sql-query=SELECT 'a' AS queue, 1 AS queued FROM pg_sleep(60)"}},
		{"return a whole number of jobs", jobs.url, []string{"--source=sql", "--sql-query=SELECT 'a' AS queue, -1 AS queued"}},
		{"check the user and password", strings.Replace(redisURL, "s3cr3t", "s3cr3t2", 1), []string{"--source=asynq"}},
		{"WRONGTYPE", redisURL, []string{"--source=redis-list", "--queues=events"}},
		{"group", redisURL, []string{"--source=redis-stream", "--queues=events", "--stream-group=nobody"}},
	} {
		t.Run("check says "+c.fix, func(t *testing.T) {
			p, cloud, status := check(t, c.url, c.flags...)
			assert.Equal(t, 1, status)
			assert.Contains(t, p.stderr.String(), c.fix)
			requireOnlyTheProbe(t, cloud)
		})
	}

	t.Run("connecting to PostgreSQL", func(t *testing.T) { testConnectingToPostgres(t, program, jobs) })
	t.Run("connecting to Redis", func(t *testing.T) { testConnectingToRedis(t, program) })
}

func requireOnlyTheProbe(t *testing.T, cloud sinktest.Fake) {
	t.Helper()
	require.Len(t, cloud.Series(), 1)
	requireNewest(t, 0, cloud.Series(), core.MetricCollectionErrors)
}

func addRiverJobs(t *testing.T, jobs table) {
	jobs.exec(`CREATE SCHEMA river`)
	pool, err := pgxpool.New(t.Context(), jobs.url)
	require.NoError(t, err)
	defer pool.Close()
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Schema: "river"})
	require.NoError(t, err)
	_, err = migrator.Migrate(t.Context(), rivermigrate.DirectionUp, nil)
	require.NoError(t, err)
	jobs.exec(`INSERT INTO river.river_job (kind, args, max_attempts) SELECT 'send', '{}', 1 FROM generate_series(1, 4)`)
	jobs.exec(`INSERT INTO river.river_job (kind, args, max_attempts, state, attempted_at) VALUES ('send', '{}', 1, 'running', now() - interval '20 minutes')`)
}

func startRedisWithJobs(t *testing.T) (address string) {
	host := testenv.Redis(t, "--requirepass", redisPassword)
	client := redis.NewClient(&redis.Options{Addr: host, Password: redisPassword})
	defer client.Close()
	for _, command := range [][]any{
		{"RPUSH", "queue:mail", 1, 2, 3, 4, 5}, {"RPUSH", "busy:mail", 6},
		{"XGROUP", "CREATE", "events", "workers", 0, "MKSTREAM"},
		{"XADD", "events", "*", "n", 1}, {"XADD", "events", "*", "n", 2}, {"XADD", "events", "*", "n", 3},
		{"XREADGROUP", "GROUP", "workers", "a", "COUNT", 1, "STREAMS", "events", ">"},
	} {
		require.NoError(t, client.Do(t.Context(), command...).Err())
	}
	_, err := asynq.NewClientFromRedisClient(client).Enqueue(asynq.NewTask("send", nil))
	require.NoError(t, err)
	return (&url.URL{Scheme: "redis", User: url.UserPassword("", redisPassword), Host: host}).String()
}
