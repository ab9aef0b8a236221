//go:build live

package redisjobs

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/source/redissource"
)

const (
	patience = 3 * time.Minute
	unknown  = -1
)

// TestWorkers runs the scenarios all at once, whatever -parallel is, since they mostly wait.
func TestWorkers(t *testing.T) {
	var group sync.WaitGroup
	for name, scenario := range map[string]func(*testing.T){
		"bullmq 5":                  bullMQWorkers("bullmq5"),
		"bullmq 6":                  bullMQWorkers("bullmq"),
		"bullmq 5 suite":            bullMQSuite("bullmq5"),
		"bullmq 6 suite":            bullMQSuite("bullmq"),
		"sidekiq":                   sidekiqWorkers,
		"celery by default":         celeryByDefault,
		"celery with acks_late":     celeryWithAcksLate,
		"celery without heartbeats": celeryWithoutHeartbeats,
		"celery with pool solo":     celeryWithPoolSolo,
		"celery with one name":      celeryWithOneName,
	} {
		group.Go(func() { t.Run(name, scenario) })
	}
	group.Wait()
}

// A fleet is a Redis server, and a source for its queue "emails".
type fleet struct {
	t      *testing.T
	client *redis.Client
	source *redissource.Source
	env    []string // for its programs
}

func newFleet(t *testing.T, env ...string) *fleet {
	addr := testenv.Redis(t)
	client := redis.NewClient(&redis.Options{Addr: addr, DB: 2, ContextTimeoutEnabled: true})
	t.Cleanup(func() { client.Close() })
	return &fleet{t: t, client: client, env: append(env, "REDIS_URL=redis://"+addr+"/2")}
}

func (f *fleet) must(source *redissource.Source, err error) *redissource.Source {
	require.NoError(f.t, err)
	return source
}

func (f *fleet) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = "testdata", append(os.Environ(), f.env...)
	return cmd
}

func (f *fleet) run(program string, args ...string) {
	f.t.Helper()
	output, err := f.command(program, args...).CombinedOutput()
	require.NoError(f.t, err, "%s", output)
}

// start runs a program in a process group of its own. The function that it returns sends that group SIGKILL.
func (f *fleet) start(cmd *exec.Cmd) (kill func()) {
	var output bytes.Buffer
	cmd.Stderr, cmd.SysProcAttr = &output, &syscall.SysProcAttr{Setpgid: true}
	if cmd.Stdout == nil {
		cmd.Stdout = &output
	}
	require.NoError(f.t, cmd.Start())
	kill = sync.OnceFunc(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // it may have stopped by itself
		_ = cmd.Wait()
	})
	f.t.Cleanup(func() {
		if kill(); f.t.Failed() {
			f.t.Logf("%s printed:\n%s", cmd, &output)
		}
	})
	return kill
}

// release lets jobs end, or makes those that start from now on last.
func (f *fleet) release(released bool) {
	if released {
		require.NoError(f.t, f.client.Set(f.t.Context(), "release", 1, 0).Err())
	} else {
		require.NoError(f.t, f.client.Del(f.t.Context(), "release").Err())
	}
}

// await returns the first read that has these counts.
func (f *fleet) await(when string, queued, running int64) core.QueueDepth {
	f.t.Helper()
	return f.awaitThat(when, func(c *assert.CollectT, depth core.QueueDepth) {
		if depth.RunningUnknown {
			depth.Running = unknown
		}
		assert.Equal(c, [2]int64{queued, running}, [2]int64{depth.Queued, depth.Running})
	})
}

func (f *fleet) awaitEnded(want int64) {
	f.t.Helper()
	f.awaitThat("ended", func(c *assert.CollectT, depth core.QueueDepth) {
		assert.True(c, depth.EndedKnown)
		assert.Equal(c, want, depth.Ended)
	})
}

func (f *fleet) awaitThat(when string, check func(*assert.CollectT, core.QueueDepth)) (depth core.QueueDepth) {
	f.t.Helper()
	began := time.Now()
	require.EventuallyWithT(f.t, func(c *assert.CollectT) {
		depths, err := f.source.Depth(f.t.Context())
		require.NoError(c, err)
		require.Len(c, depths, 1)
		depth = depths[0]
		check(c, depth)
	}, patience, 250*time.Millisecond, when)
	f.t.Logf("%s: after %s", when, time.Since(began).Round(time.Second))
	return depth
}

func (f *fleet) doubts(source *redissource.Source) string {
	f.t.Helper()
	doubts, err := source.Doubts(f.t.Context())
	require.NoError(f.t, err)
	return strings.Join(doubts, "\n")
}

func (f *fleet) awaitDoubt(want string) {
	f.t.Helper()
	f.awaitThat(want, func(c *assert.CollectT, _ core.QueueDepth) {
		doubts, err := f.source.Doubts(f.t.Context())
		require.NoError(c, err)
		assert.Contains(c, strings.Join(doubts, "\n"), want)
	})
}
