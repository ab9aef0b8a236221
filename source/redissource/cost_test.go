package redissource_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/source/redissource"
)

// BenchmarkRedisHold reports how long a read keeps Redis from serving others, by the server's own slow log:
// the sum of its commands, and the longest. On a busy machine those include time in which Redis was not scheduled,
// so it also reports the server's CPU time. Each is the median of the reads, beside a million queued jobs and 500 busy
// workers whose jobs last from one read to the next. The peer only takes the length of a list.
func BenchmarkRedisHold(b *testing.B) {
	const jobs, workers = 1_000_000, 500
	soon := time.Now().Add(time.Minute).Unix()
	repeat := func(b *testing.B, client *redis.Client, times int, script string, args ...any) {
		for from := 1; from <= times; from += 50_000 {
			head := "for i = " + strconv.Itoa(from) + ", " + strconv.Itoa(min(from+49_999, times)) + " do "
			do(b, client, append([]any{"EVAL", head + script + " end return 1", 0}, args...)...)
		}
	}
	// Each setup returns a source, and the work that the fleet does between two reads.
	for name, setup := range map[string]func(*testing.B, *redis.Client) (*redissource.Source, func()){
		"peer": func(b *testing.B, client *redis.Client) (*redissource.Source, func()) {
			repeat(b, client, jobs, `redis.call('LPUSH', 'emails', i)`)
			source, err := redissource.NewLists(client, redissource.ListsConfig{Lists: []redissource.List{{Key: "emails"}}})
			require.NoError(b, err)
			return source, func() {}
		},
		"sidekiq": func(b *testing.B, client *redis.Client) (*redissource.Source, func()) {
			job := sidekiqJob("emails", `"`+strings.Repeat("x", 200)+`"`)
			repeat(b, client, jobs, `redis.call('LPUSH', 'queue:emails', ARGV[1])`, job)
			repeat(b, client, jobs/10, `redis.call('ZADD', i % 2 == 0 and 'schedule' or 'retry', 1e9 + i, (ARGV[1]:gsub('Send', i)))`, job)
			repeat(b, client, jobs/10, `redis.call('ZADD', i % 2 == 0 and 'schedule' or 'retry', ARGV[2] + i % 500, (ARGV[1]:gsub('Send', -i)))`, job, soon)
			addSidekiqProcesses(b, client, workers, 10)
			return newSidekiq(b, client, "emails"), func() {}
		},
		"bullmq": func(b *testing.B, client *redis.Client) (*redissource.Source, func()) {
			do(b, client, "HSET", "bull:emails:meta", "version", "bullmq:6.9.0")
			repeat(b, client, jobs, `redis.call('HSET', 'bull:emails:' .. i, 'timestamp', 1e12, 'opts', '{"attempts":0}')
				if i % 3 == 0 then redis.call('LPUSH', 'bull:emails:wait', i)
				elseif i % 3 == 1 then redis.call('ZADD', 'bull:emails:delayed', 1e12 * 4096 + i, i)
				else redis.call('ZADD', 'bull:emails:prioritized', (1 + i % 10) * 2 ^ 32 + i, i) end`)
			repeat(b, client, workers, `redis.call('LPUSH', 'bull:emails:active', i) redis.call('SET', 'bull:emails:' .. i .. ':lock', 1)`)
			repeat(b, client, jobs/10, `redis.call('ZADD', 'bull:emails:delayed', (ARGV[1] + i % 500) * 4096000, -i)`, soon)
			for range 2 * workers { // each has two connections
				connection := client.Conn()
				b.Cleanup(func() { connection.Close() })
				require.NoError(b, connection.ClientSetName(b.Context(), "bull:ZW1haWxz").Err())
			}
			return newBullMQ(b, client, "emails"), func() {
				repeat(b, client, workers, `for _, event in ipairs({'active', 'completed'}) do
					redis.call('XADD', 'bull:emails:events', 'MAXLEN', '~', 10000, '*', 'event', event, 'jobId', i, 'prev', 'active') end`)
			}
		},
		"asynq": func(b *testing.B, client *redis.Client) (*redissource.Source, func()) {
			repeat(b, client, jobs, `redis.call('LPUSH', 'asynq:{emails}:pending', i)`)
			repeat(b, client, jobs/10, `redis.call('ZADD', 'asynq:{emails}:scheduled', ARGV[1] + i % 500, i)`, soon)
			repeat(b, client, workers, `redis.call('ZADD', 'asynq:servers', 4e9, i) redis.call('SET', i, ARGV[1])`, asynqServer)
			source, err := redissource.NewAsynq(client, redissource.AsynqConfig{Queues: []string{"emails"}})
			require.NoError(b, err)
			return source, func() {}
		},
		"celery": func(b *testing.B, client *redis.Client) (*redissource.Source, func()) {
			message := celeryMessage("emails", 0)
			repeat(b, client, jobs, `redis.call('LPUSH', 'emails', ARGV[1])`, message)
			repeat(b, client, jobs/10, `redis.call('RPUSH', 'emails', ARGV[1])`, celeryMessage("emails", time.Hour))
			holdCeleryTasks(b, client, 4*workers, message, "", "emails")
			return newCelery(b, client, redissource.CeleryConfig{Queues: []string{"emails"}}), func() {
				do(b, client, "ZPOPMIN", "unacked_index", workers)
				holdCeleryTasks(b, client, workers, message, "", "emails")
			}
		},
	} {
		b.Run(name, func(b *testing.B) {
			client := startRedis(b, "--slowlog-log-slower-than", "-1")
			client = redis.NewClient(&redis.Options{Addr: client.Options().Addr, ReadTimeout: patience, PoolSize: 3 * workers})
			b.Cleanup(func() { client.Close() })
			source, work := setup(b, client)
			require.GreaterOrEqual(b, depthsOf(b, source)["emails"].Queued, int64(jobs))
			// A threshold of 0 would log each command inside a script, and so slow it.
			do(b, client, "CONFIG", "SET", "slowlog-log-slower-than", 20, "slowlog-max-len", 10_000)

			var sums, longests, cpus []time.Duration
			for b.Loop() {
				work()
				do(b, client, "SLOWLOG", "RESET")
				before := redisCPU(b, client)
				depthsOf(b, source)
				cpus = append(cpus, redisCPU(b, client)-before)
				entries, err := client.SlowLogGet(b.Context(), -1).Result()
				require.NoError(b, err)
				var sum, longest time.Duration
				for _, entry := range entries {
					if slices.Contains([]string{"eval_ro", "client", "get"}, entry.Args[0]) {
						sum, longest = sum+entry.Duration, max(longest, entry.Duration)
					}
				}
				sums, longests = append(sums, sum), append(longests, longest)
			}
			for unit, times := range map[string][]time.Duration{"held-ms/read": sums, "longest-ms": longests, "cpu-ms/read": cpus} {
				slices.Sort(times)
				b.ReportMetric(times[len(times)/2].Seconds()*1e3, unit)
			}
		})
	}
}

func redisCPU(b *testing.B, client *redis.Client) (total time.Duration) {
	info := client.InfoMap(b.Context(), "cpu")
	require.NoError(b, info.Err())
	for _, field := range []string{"used_cpu_sys", "used_cpu_user"} {
		seconds, err := time.ParseDuration(info.Item("CPU", field) + "s")
		require.NoError(b, err)
		total += seconds
	}
	return total
}
