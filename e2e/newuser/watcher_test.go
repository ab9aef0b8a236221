package newuser

import (
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/testenv"
)

// checkWatcher writes only enough of BullMQ's keys to be read. The source's own tests have the real library.
func checkWatcher(t *testing.T, u user) {
	addr := testenv.Redis(t)
	client := redis.NewClient(&redis.Options{Addr: addr})
	defer client.Close()
	require.NoError(t, client.HSet(t.Context(), "bull:orders:meta", "version", "bullmq:6.9.0").Err())
	require.NoError(t, client.LPush(t.Context(), "bull:orders:wait", 1, 2).Err())

	const example = "localhost:6379"
	steps := block(t, "docs/start-watcher.md", "scalesignal check")
	require.Contains(t, steps, example)
	assert.Regexp(t, `cluster.jobs.queued +2\n +cluster.jobs.running +0\n`, u.run(t, u.home, strings.ReplaceAll(steps, example, addr)))
}
