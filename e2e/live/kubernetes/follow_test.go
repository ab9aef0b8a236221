//go:build live && linux

package kubernetes

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/chart"
	"github.com/scalesignal/scalesignal/internal/testenv"
)

const noSize = -1

// scriptedFleet has the test answer GET /size, since no queue makes a watcher say exactly 20 and then 21.
func (c *cluster) scriptedFleet(t *testing.T) (f *fleet, size *atomic.Int64) {
	f, size = c.newFleet(t, c.postgres, idleImage, 0), new(atomic.Int64)
	c.network.scripted.Store(f.namespace, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if instances := size.Load(); instances == noSize {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			fmt.Fprintf(w, `{"instances": %d}`, instances)
		}
	}))
	f.installChart()
	f.shell("", "kubectl wait --for=condition=ready --timeout=2m scaledobject --all")
	return f, size
}

// Each size comes just after the HPA has acted on the last, which is the worst moment.
func (c *cluster) followsEachSize(t *testing.T) {
	f, size := c.scriptedFleet(t)
	for _, next := range []int{20, 21, 20, 19, 2, maxInstances + 5, 0, 1, 0, 12} {
		before := size.Swap(int64(next))
		took := await(t, followLimit, fmt.Sprint("there are ", next), func() bool { return f.replicas() == min(next, maxInstances) })
		t.Logf("from %d to %d in %.0f s", before, next, took.Seconds())
	}
}

// Each change to the ScaledObject makes KEDA rebuild its scaler, and poll at that very moment.
func (c *cluster) holdsWithNoSize(t *testing.T) {
	f, size := c.scriptedFleet(t)
	size.Store(noSize)
	f.expectSteady(0, 2*followLimit)
	size.Store(5)
	await(t, followLimit, "there are 5", func() bool { return f.replicas() == 5 })
	for _, answer := range []int64{noSize, 5} {
		size.Store(answer)
		f.expectSteady(5, 2*followLimit)
		for change := range 20 {
			f.shell("", `kubectl patch scaledobject "$1" --type=merge --patch="$2"`, watcherName, fmt.Sprintf(`{"spec": {"maxReplicaCount": %d}}`, 10+change))
			f.expectSteady(5, 3*time.Second)
		}
	}
}

// This is what a cluster does that lacks the feature gate, and shows that followsEachSize can fail.
func (c *cluster) stallsWithTheDefaultTolerance(t *testing.T) {
	f, size := c.scriptedFleet(t)
	f.shell("", `kubectl patch scaledobject "$1" --type=json --patch="$2"`, watcherName,
		`[{"op": "remove", "path": "/spec/advanced/horizontalPodAutoscalerConfig/behavior/scaleUp/tolerance"}]`)
	size.Store(20)
	await(t, followLimit, "there are 20", func() bool { return f.replicas() == 20 })
	size.Store(21)
	f.expectSteady(20, 2*followLimit)
	size.Store(23)
	await(t, followLimit, "there are 23", func() bool { return f.replicas() == 23 })
}

func (f *fleet) expectSteady(replicas int, span time.Duration) {
	f.t.Helper()
	for end := time.Now().Add(span); time.Now().Before(end); time.Sleep(time.Second) {
		require.Equal(f.t, replicas, f.replicas())
	}
}

// outageLasts outlasts the jobs, and any window or cooldown that KEDA or the HPA has by default.
const outageLasts = 6 * time.Minute

// busyFleet returns once a backlog has made the fleet grow.
func (c *cluster) busyFleet(t *testing.T, server string) *fleet {
	f := c.newFleet(t, server, workerImage, 0)
	f.installChart()
	f.send(slices.Repeat([]time.Duration{10 * time.Second}, 600))
	await(t, 2*target, "the fleet has grown to its size", func() bool {
		size, known := f.size()
		return known && size.Instances >= 3 && f.replicas() == size.Instances
	})
	return f
}

// holdThroughOutage takes the count once the size has gone, since one that was on its way may still land.
func (f *fleet) holdThroughOutage() (replicas int) {
	await(f.t, followLimit, "there is no size", func() bool { _, known := f.size(); return !known })
	time.Sleep(time.Second)
	replicas = f.replicas()
	require.Greater(f.t, replicas, 1)
	f.expectSteady(replicas, outageLasts)
	f.t.Logf("%d replicas for %s", replicas, outageLasts)
	return replicas
}

func (c *cluster) holdsWithoutAWatcher(t *testing.T) {
	f := c.busyFleet(t, c.postgres)
	watcher := c.kubelet.find(f.namespace, watcherImage)[0]
	close(watcher.crash)
	replicas := f.holdThroughOutage()
	require.Zero(t, f.jobs.Unfinished(), "the fleet was held though it was idle")

	f.shell("", `kubectl delete --wait=false pod "$1"`, watcher.Metadata.Name)
	f.expectSteady(replicas, time.Minute) // a new watcher does not know the fleet yet
	f.awaitSleep()
	assert.Zero(t, f.jobs.Interrupted())
}

func (c *cluster) holdsWithoutAStore(t *testing.T) {
	f := c.busyFleet(t, testenv.Postgres(t))
	db, err := pgx.Connect(t.Context(), f.store)
	require.NoError(t, err)
	defer db.Close(t.Context())
	var server int
	require.NoError(t, db.QueryRow(t.Context(), `SELECT split_part(pg_read_file('postmaster.pid'), E'\n', 1)::int`).Scan(&server))
	require.NoError(t, syscall.Kill(server, syscall.SIGINT))
	f.holdThroughOutage()
}

// The manual's commands put the chart on a fleet that is already running.
func (c *cluster) sleepsAndWakesAsTheManualSays(t *testing.T) {
	f := c.newFleet(t, c.postgres, workerImage, 3)
	f.shell(f.store, "read -r SCALESIGNAL_STORE_URL || true\n"+chart.ManualsCommands(t))

	token := f.token()
	f.shell("", "helm upgrade orders helm/scalesignal --reuse-values --set hold_seconds=30 --wait")
	assert.Equal(t, token, f.token(), "the token survives an upgrade")
	assert.Len(t, c.kubelet.find(f.namespace, watcherImage), 2, "the upgrade replaced the watcher")
	f.expectSteady(3, 4*time.Minute) // a new watcher does not know the fleet yet
	f.awaitSleep()

	f.send([]time.Duration{time.Second})
	took := await(t, target, "one job has woken the fleet, and has run", func() bool { return f.jobs.Unfinished() == 0 })
	assert.Equal(t, 1, f.replicas())
	t.Logf("one job woke the fleet, and ended after %.0f s", took.Seconds())

	f.shell("", "helm uninstall orders --wait")
	f.expectSteady(1, followLimit)
}
