//go:build live

package redisjobs

import (
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/source/redissource"
)

type celeryFleet struct {
	*fleet
	python string
}

// newCeleryFleet takes Celery's settings as JSON.
func newCeleryFleet(t *testing.T, settings string, config redissource.CeleryConfig) celeryFleet {
	f := celeryFleet{newFleet(t, "CELERY_SETTINGS="+settings, "PYTHONDONTWRITEBYTECODE=1"), testenv.Tool(t, "celery", "python")}
	f.listen(config)
	return f
}

func (f celeryFleet) listen(config redissource.CeleryConfig) {
	config.Queues = []string{"emails"}
	f.source = f.must(redissource.NewCelery(f.client, config))
}

func (f celeryFleet) celery(args ...string) []string {
	return append([]string{"-m", "celery", "-A", "celery_app"}, args...)
}

func (f celeryFleet) worker(flags ...string) *exec.Cmd {
	return f.command(f.python, f.celery(append([]string{"worker", "-c", "2", "-Q", "emails"}, flags...)...)...)
}

// send takes pairs of a number of tasks and their options.
func (f celeryFleet) send(batches ...string) {
	f.run(f.python, append([]string{"celery_app.py"}, batches...)...)
}

func celeryByDefault(t *testing.T) {
	f := newCeleryFleet(t, "{}", redissource.CeleryConfig{})
	f.await("no worker", 0, 0)
	kill := f.start(f.worker())
	f.awaitDoubt("every worker counts as this fleet's")
	f.await("idle", 0, 0)
	misspelt := f.must(redissource.NewCelery(f.client, redissource.CeleryConfig{Queues: []string{"emials"}}))
	assert.Contains(t, f.doubts(misspelt), `no record of queue "emials"`)

	f.send("3", `{"countdown": 3000}`)
	f.await("delayed", 0, 0)
	f.send("11", "{}", "2", `{"priority": 5}`, "2", `{"priority": 9}`)
	f.await("busy", 13, 2)
	f.release(true)
	f.await("done", 0, 0)
	f.awaitEnded(15)

	// Celery cannot pause a queue, but a worker can be told to leave one alone.
	f.release(false)
	f.run(f.python, f.celery("control", "--timeout", "5", "cancel_consumer", "emails")...)
	f.send("4", "{}", "1", `{"countdown": 1}`, "1", `{"countdown": 3000}`)
	f.await("not consumed", 5, 0)
	f.run(f.python, f.celery("control", "--timeout", "5", "add_consumer", "emails")...)
	f.await("consumed again", 3, 2)

	kill()
	f.await("killed, and its two tasks lost", 3, 0)
}

func celeryWithAcksLate(t *testing.T) {
	f := newCeleryFleet(t, `{"task_acks_late": true, "broker_transport_options":
		{"global_keyprefix": "shop:", "sep": ":", "priority_steps": [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]}}`,
		redissource.CeleryConfig{Workers: "{queue}@*", AcksLate: true, KeyPrefix: "shop:", Separator: ":"})
	f.send("9", "{}", "3", `{"priority": 1}`, "3", `{"priority": 8}`)
	f.await("no worker", 15, 0)
	kill := f.start(f.worker("--hostname", "emails@%h"))
	f.await("busy", 13, 2)
	assert.Empty(t, f.doubts(f.source))

	kill()
	f.await("killed", 15, 0)
}

func celeryWithoutHeartbeats(t *testing.T) {
	f := newCeleryFleet(t, `{"task_acks_late": true, "worker_prefetch_multiplier": 1}`, redissource.CeleryConfig{})
	worker := f.worker("--without-heartbeat", "--without-gossip", "--without-mingle")
	f.start(worker)
	f.await("idle", 0, unknown)
	f.awaitDoubt("is registered, but not heard")
	f.send("5", "{}")
	f.await("busy", 5, unknown)

	f.listen(redissource.CeleryConfig{AcksLate: true})
	f.await("busy, with acks_late declared", 3, 2)
	f.release(true)
	f.await("done", 0, 0)

	f.listen(redissource.CeleryConfig{})
	require.NoError(t, worker.Process.Signal(syscall.SIGTERM))
	f.await("stopped", 0, 0)
	assert.Empty(t, f.client.SMembers(t.Context(), "_kombu.binding.celery.pidbox").Val(), "a worker that stops is not left registered")
}

func celeryWithOneName(t *testing.T) {
	f := newCeleryFleet(t, "{}", redissource.CeleryConfig{})
	f.start(f.worker("--hostname", "celery@localhost"))
	kill := f.start(f.worker("--hostname", "celery@localhost"))
	f.awaitDoubt(`several workers are named "celery@localhost"`)
	f.await("with one name", 0, unknown)
	kill()
	f.await("with one left", 0, 0)
}

func celeryWithPoolSolo(t *testing.T) {
	f := newCeleryFleet(t, `{"worker_prefetch_multiplier": 1}`, redissource.CeleryConfig{})
	declared := celeryFleet{&fleet{t: t, client: f.client}, f.python}
	declared.listen(redissource.CeleryConfig{AcksLate: true})
	f.start(f.worker("--pool", "solo", "-c", "1"))
	f.awaitDoubt("every worker counts as this fleet's")
	declared.await("idle", 0, 0)

	f.send("4", `{"args": [5]}`)
	f.awaitDoubt("as with --pool solo")
	f.await("idle, and still heard", 0, unknown)
	f.send("1", "{}")
	f.awaitDoubt("is registered, but not heard")
	f.await("busy for longer than a killed worker counts", 1, unknown)
	declared.await("busy, with acks_late declared", 0, 1)
}
