//go:build live

package redisjobs

import (
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/source/redissource"
)

func sidekiqWorkers(t *testing.T) {
	ruby := testenv.Tool(t, "sidekiq", "ruby")
	debian := filepath.Join(ruby, "..", "..", "debian", "usr")
	f := newFleet(t, "GEM_PATH="+filepath.Join(debian, "share", "rubygems-integration", "all"))
	enqueue := func(code string) { f.run(ruby, "-r./sidekiq_app", "-e", code) }
	worker := []string{filepath.Join(debian, "bin", "sidekiq"), "-r", "./sidekiq_app.rb", "-c", "2", "-q", "emails"}
	f.source = f.must(redissource.NewSidekiq(f.client, redissource.SidekiqConfig{Queues: []string{"emails"}}))

	_, err := f.source.Depth(t.Context())
	require.ErrorContains(t, err, "none of Sidekiq's keys")
	kill := f.start(f.command(ruby, worker...))
	f.await("idle", 0, 0)
	require.Eventually(t, func() bool { return f.doubts(f.source) == "" }, patience, 250*time.Millisecond, "a process serves the queue")
	misspelt := f.must(redissource.NewSidekiq(f.client, redissource.SidekiqConfig{Queues: []string{"emials"}}))
	assert.Contains(t, f.doubts(misspelt), `no record of queue "emials"`)

	enqueue("Hold.perform_in(3600)")
	f.await("delayed", 0, 0)
	began := time.Now()
	enqueue("5.times { Hold.perform_async }")
	depth := f.await("busy", 3, 2)
	assert.Positive(t, depth.OldestQueued)
	assert.Less(t, depth.OldestQueued, time.Since(began))

	// Only Sidekiq Pro can pause a queue, which it does so.
	require.NoError(t, f.client.SAdd(t.Context(), "paused", "emails").Err())
	assert.EqualValues(t, 3, f.await("paused", 0, 2).Other["paused"])
	require.NoError(t, f.client.Del(t.Context(), "paused").Err())

	kill()
	enqueue("Hold.perform_in(1)")
	f.await("killed, and its two jobs lost", 4, 0)

	second := f.command(ruby, worker...)
	f.start(second)
	f.await("replaced", 2, 2)
	require.NoError(t, second.Process.Signal(syscall.SIGTSTP))
	require.Eventually(t, func() bool {
		for _, process := range f.client.SMembers(t.Context(), "processes").Val() {
			if quiet := f.client.HGet(t.Context(), process, "quiet").Val(); quiet == "true" {
				return true
			}
		}
		return false
	}, patience, 250*time.Millisecond)
	f.await("quiet", 2, 2)
	f.release(true)
	f.await("quiet, with its jobs done", 2, 0)
	f.awaitEnded(2)
}
