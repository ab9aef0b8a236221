package redissource_test

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/internal/testenv"
)

const patience = time.Minute

func startRedis(t testing.TB, flags ...string) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: testenv.Redis(t, flags...), ContextTimeoutEnabled: true, ReadTimeout: patience})
	t.Cleanup(func() { client.Close() })
	return client
}

// sleeper lets time pass for a store whose clock cannot be moved.
type sleeper struct{}

func (sleeper) Elapse(_ context.Context, d time.Duration) error {
	time.Sleep(d)
	return nil
}

func doubtsOf(t *testing.T, source core.DoubtingSource) string {
	t.Helper()
	doubts, err := source.Doubts(t.Context())
	require.NoError(t, err)
	return strings.Join(doubts, "\n")
}

func paused(jobs int64) map[string]int64 { return map[string]int64{"paused": jobs} }

func depthsOf(t testing.TB, source core.Source) map[string]core.QueueDepth {
	t.Helper()
	depths, err := source.Depth(t.Context())
	require.NoError(t, err)
	byQueue := map[string]core.QueueDepth{}
	for _, depth := range depths {
		byQueue[depth.Queue] = depth
	}
	return byQueue
}

func assertEnded(t *testing.T, source core.Source, want int64, why ...any) {
	t.Helper()
	depth := depthsOf(t, source)["emails"]
	assert.True(t, depth.EndedKnown, why...)
	assert.Equal(t, want, depth.Ended, why...)
}

// assertAge checks an age that was want when the test set it up, and has grown a little since.
func assertAge(t testing.TB, want, got time.Duration) {
	t.Helper()
	assert.GreaterOrEqual(t, got, want-time.Second)
	assert.Less(t, got, want+patience)
}

// loadDump writes the keys of a file in testdata, each of which is a whole database as real workers left it.
// A line is a command and its quoted arguments. The dumps have no expiries, so their locks and heartbeats stay
// alive, and their delayed jobs come due in 2036.
func loadDump(t testing.TB, client redis.UniversalClient, name string, renames ...string) {
	t.Helper()
	dump, err := os.ReadFile(filepath.Join("testdata", name+".redis"))
	require.NoError(t, err)
	pipe := client.Pipeline()
	for line := range strings.Lines(strings.NewReplacer(renames...).Replace(string(dump))) {
		command, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		args := []any{command}
		for rest != "" {
			quoted, err := strconv.QuotedPrefix(rest)
			require.NoError(t, err)
			arg, err := strconv.Unquote(quoted)
			require.NoError(t, err)
			args, rest = append(args, arg), strings.TrimSpace(rest[len(quoted):])
		}
		pipe.Do(t.Context(), args...)
	}
	_, err = pipe.Exec(t.Context())
	require.NoError(t, err)
}

// counts is a queue's queued and running jobs. Running is -1 if unknown.
type counts [2]int64

func countsOf(t testing.TB, source core.Source) map[string]counts {
	t.Helper()
	all := map[string]counts{}
	for queue, depth := range depthsOf(t, source) {
		if depth.RunningUnknown {
			depth.Running = -1
		}
		all[queue] = counts{depth.Queued, depth.Running}
	}
	return all
}

// assertReadySince checks a queue's age against the Unix time at which its oldest job became ready.
func assertReadySince(t *testing.T, source core.Source, queue string, seconds float64) {
	t.Helper()
	ready := time.UnixMicro(int64(seconds * 1e6))
	least := time.Since(ready) - 2*time.Millisecond
	age := depthsOf(t, source)[queue].OldestQueued
	assert.GreaterOrEqual(t, age, least, queue)
	assert.LessOrEqual(t, age, time.Since(ready)+2*time.Millisecond, queue)
}

func do(t testing.TB, client redis.UniversalClient, args ...any) {
	t.Helper()
	require.NoError(t, client.Do(t.Context(), args...).Err())
}
