//go:build live

package fleet

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/testenv"
)

// A bullMQ is one queue, on a Redis of its own.
type bullMQ struct {
	t     *testing.T
	node  string
	url   string
	redis *redis.Client
}

func startBullMQ(t *testing.T) bullMQ {
	addr := testenv.Redis(t)
	client := redis.NewClient(&redis.Options{Addr: addr})
	t.Cleanup(func() { client.Close() })
	return bullMQ{t: t, node: testenv.Tool(t, "bullmq", "node"), url: "redis://" + addr, redis: client}
}

func (b bullMQ) script(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, b.node, append([]string{filepath.Join("testdata", name), b.url, queue}, args...)...)
	cmd.Env = []string{"NODE_PATH=" + filepath.Join(b.node, "../../node_modules")}
	return cmd
}

// worker takes its first job after startup. That includes Node's own start, as the module's startup_seconds does.
func (b bullMQ) worker(ctx context.Context) *exec.Cmd {
	return b.script(ctx, "worker.js", strconv.Itoa(slots), strconv.FormatInt(time.Now().Add(startup).UnixMilli(), 10))
}

func (b bullMQ) enqueue(lengths ...time.Duration) {
	var args []string
	for _, length := range lengths {
		args = append(args, strconv.FormatInt(length.Milliseconds(), 10))
	}
	output, err := b.script(b.t.Context(), "enqueue.js", args...).CombinedOutput()
	require.NoError(b.t, err, "%s", output)
}

func (b bullMQ) completed() []string {
	ids, err := b.redis.ZRange(b.t.Context(), "bull:"+queue+":completed", 0, -1).Result()
	require.NoError(b.t, err)
	return ids
}

// waits are those of the completed jobs by BullMQ's own record, shortest first. Each must have started only once.
func (b bullMQ) waits() (waits []time.Duration) {
	for _, id := range b.completed() {
		var job struct {
			Added   int64 `redis:"timestamp"`
			Started int64 `redis:"processedOn"`
			Starts  int   `redis:"ats"`
		}
		require.NoError(b.t, b.redis.HGetAll(b.t.Context(), "bull:"+queue+":"+id).Scan(&job))
		assert.Equal(b.t, 1, job.Starts, "the starts of job %s", id)
		waits = append(waits, time.Duration(job.Started-job.Added)*time.Millisecond)
	}
	slices.Sort(waits)
	return waits
}
