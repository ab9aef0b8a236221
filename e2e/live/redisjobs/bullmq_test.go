//go:build live

package redisjobs

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/source/redissource"
)

// A bullMQDriver has BullMQ itself carry out commands.
type bullMQDriver struct {
	*fleet
	node string

	mu       sync.Mutex
	commands *json.Encoder
	answers  *bufio.Reader
}

func newBullMQDriver(t *testing.T, npmPackage string) *bullMQDriver {
	node := testenv.Tool(t, "bullmq", "node")
	f := newFleet(t, "BULLMQ_PACKAGE="+npmPackage, "NODE_PATH="+filepath.Join(node, "..", "..", "node_modules"))
	cmd := f.command(node, "bullmq.js")
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	f.start(cmd)
	return &bullMQDriver{fleet: f, node: node, commands: json.NewEncoder(stdin), answers: bufio.NewReader(stdout)}
}

func (d *bullMQDriver) ask(command, prefix, queue string, args ...any) (string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.commands.Encode(append([]any{command, prefix, queue}, args...)); err != nil {
		return "", err
	}
	answer, err := d.answers.ReadString('\n')
	return strings.TrimSpace(answer), err
}

func bullMQWorkers(npmPackage string) func(*testing.T) {
	return func(t *testing.T) {
		d := newBullMQDriver(t, npmPackage)
		type options = map[string]any
		do := func(command string, args ...any) {
			_, err := d.ask(command, "bull", "emails", args...)
			require.NoError(t, err)
		}
		startWorker := func() func() { return d.start(d.command(d.node, "bullmq.js", "work")) }
		d.source = d.must(redissource.NewBullMQ(d.client, redissource.BullMQConfig{Queues: []string{"emails"}}))

		kill := startWorker()
		d.await("idle", 0, 0)
		_, err := d.must(redissource.NewBullMQ(d.client, redissource.BullMQConfig{Queues: []string{"emials"}})).Depth(t.Context())
		require.ErrorContains(t, err, "BullMQ has no such queue")

		do("add", "hold", options{"delay": 3_600_000})
		d.await("delayed", 0, 0)
		began := time.Now()
		for _, priority := range []int{0, 0, 0, 1, 7} {
			do("add", "hold", options{"priority": priority})
		}
		depth := d.await("busy", 3, 2)
		assert.Positive(t, depth.OldestQueued)
		assert.Less(t, depth.OldestQueued, time.Since(began)+time.Millisecond)

		do("pause")
		assert.EqualValues(t, 3, d.await("paused", 0, 2).Other["paused"])
		do("resume")
		do("limit", 3)
		assert.EqualValues(t, 2, d.await("limited", 1, 2).Other["limited"])
		do("limit", 100)

		kill()
		do("add", "hold", options{"delay": 100})
		d.await("killed", 6, 0)

		do("add", "fail", options{"attempts": 2, "backoff": 100, "removeOnFail": true})
		do("add", "fail", options{"attempts": 2})
		d.release(true)
		startWorker()
		d.await("rescued", 0, 0)
		d.awaitEnded(2 + 6 + 4) // lost, finished and failed
	}
}

type bullMQStore struct {
	*bullMQDriver
	config redissource.BullMQConfig
}

func bullMQSuite(npmPackage string) func(*testing.T) {
	return func(t *testing.T) {
		driver := newBullMQDriver(t, npmPackage)
		coretest.RunSourceSuite(t, coretest.SourceLimits{}, func(t *testing.T, queues []string) coretest.SourceStore {
			store := bullMQStore{driver, redissource.BullMQConfig{Queues: queues, Prefix: rand.Text()}}
			for _, queue := range queues {
				require.NoError(t, store.do("open", queue))
			}
			return store
		})
	}
}

func (s bullMQStore) do(command, queue string, args ...any) error {
	_, err := s.ask(command, s.config.Prefix, queue, args...)
	return err
}

func (s bullMQStore) NewSource() (core.Source, error) {
	return redissource.NewBullMQ(s.client, s.config)
}

func (s bullMQStore) Enqueue(_ context.Context, queue string, delay time.Duration) error {
	return s.do("add", queue, "send", map[string]any{"delay": delay.Milliseconds(), "removeOnComplete": true})
}

func (s bullMQStore) Claim(_ context.Context, queue string) (string, error) {
	return s.ask("claim", s.config.Prefix, queue)
}

func (s bullMQStore) Finish(_ context.Context, queue, id string) error {
	return s.do("finish", queue, id)
}

func (s bullMQStore) Abandon(ctx context.Context, queue, id string) error {
	return s.client.Del(ctx, strings.Join([]string{s.config.Prefix, queue, id, "lock"}, ":")).Err()
}

func (s bullMQStore) Purge(_ context.Context, queue string) error { return s.do("drain", queue) }

func (bullMQStore) Elapse(_ context.Context, d time.Duration) error {
	time.Sleep(d)
	return nil
}
