package rabbitsource_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/source/rabbitsource"
)

// grantCeleryRights gives the watcher the permissions that the manual lists for Celery.
func grantCeleryRights(t *testing.T, b testenv.Broker, s *store) {
	page, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "stores", "brokers.md"))
	require.NoError(t, err)
	rights := regexp.MustCompile(`'(\S+)' '(\S+)' '(\S+)' +# Celery`).FindStringSubmatch(string(page))
	require.NotNil(t, rights)
	b.Put(t, "permissions/"+s.config.VirtualHost+"/watcher", fmt.Sprintf(`{"configure":%q,"write":%q,"read":%q}`, rights[1], rights[2], rights[3]))
}

func awaitCelery(t *testing.T, source core.Source, want core.QueueDepth) {
	t.Helper()
	want.Queue, want.WorkersKnown = "celery", true
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		depths, err := source.Depth(t.Context())
		require.NoError(c, err)
		assert.Equal(c, []core.QueueDepth{want}, depths)
	}, time.Minute, 500*time.Millisecond)
}

func doubtsOf(t *testing.T, source *rabbitsource.Source) string {
	doubts, err := source.Doubts(t.Context())
	require.NoError(t, err)
	return strings.Join(doubts, "\n")
}

func celeryByDefault(t *testing.T, b testenv.Broker) {
	s := open(t, b, nil, "celery")
	app, source := testenv.Celery(t, s.amqpURL, "{}"), newSource(t, s.config)
	app.Worker("--queues", "other", "--hostname", "other@%h")
	worker := app.Worker()
	awaitCelery(t, source, core.QueueDepth{RunningUnknown: true, Workers: 1})
	assert.Contains(t, doubtsOf(t, source), `Give this user the permissions '^scalesignal\.'`)

	grantCeleryRights(t, b, s)
	awaitCelery(t, source, core.QueueDepth{Workers: 1, EndedKnown: true})
	app.Send("1", `{"queue": "other"}`, "2", "{}")
	awaitCelery(t, source, core.QueueDepth{Running: 2, Workers: 1, EndedKnown: true})
	assert.Empty(t, doubtsOf(t, source))
	app.Send("13", "{}")
	awaitCelery(t, source, core.QueueDepth{Queued: 13, Running: 2, Workers: 1, EndedKnown: true})

	app.Release()
	app.Send("300", `{"countdown": 3000}`)
	awaitCelery(t, newSource(t, rabbitsource.Config{URL: s.config.URL, VirtualHost: s.config.VirtualHost, Queues: s.config.Queues, AMQPURL: "amqp://" + b.AMQP}),
		core.QueueDepth{Workers: 1, EndedKnown: true})
	awaitCelery(t, source, core.QueueDepth{Workers: 1, Ended: 15, EndedKnown: true})
	require.NoError(t, worker.Kill())
	awaitCelery(t, source, core.QueueDepth{Queued: 300, Ended: 15, EndedKnown: true})
}

func celeryUnheard(t *testing.T, b testenv.Broker) {
	s := open(t, b, nil, "celery")
	grantCeleryRights(t, b, s)
	app := testenv.Celery(t, s.amqpURL, `{"task_acks_late": true, "worker_prefetch_multiplier": 1}`)
	app.Worker("--without-heartbeat")
	app.Send("5", "{}")
	source := newSource(t, s.config)
	awaitCelery(t, source, core.QueueDepth{Queued: 5, RunningUnknown: true, Workers: 1})
	assert.Contains(t, doubtsOf(t, source), "--without-heartbeat")

	s.config.AcksLate = true
	source = newSource(t, s.config)
	awaitCelery(t, source, core.QueueDepth{Queued: 3, Running: 2, Workers: 1, EndedKnown: true})
	assert.Contains(t, doubtsOf(t, source), "prefetched and delayed tasks count as running")
}
