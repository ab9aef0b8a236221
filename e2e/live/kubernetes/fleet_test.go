//go:build live && linux

package kubernetes

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/journal"
	"github.com/scalesignal/scalesignal/core"
)

const (
	target       = 3 * time.Minute
	maxInstances = 30
	// slots is riverjobs' own. No watcher is told the start-up or a job's length.
	slots = 10
	// followLimit is the longest that the replicas may differ from the size.
	followLimit = 30 * time.Second
	// quietLimit is well over the minutes of quiet after which a watcher says 0.
	quietLimit = 12 * time.Minute

	// These names are those of docs/kubernetes.md.
	deployment  = "orders-worker"
	watcherName = "scalesignal-orders"
)

// A fleet is a Deployment of River workers, in a namespace of its own and on a database of its own.
type fleet struct {
	*cluster
	t                *testing.T
	namespace, store string
	jobs             *journal.Journal
	journalPath      string
	sent             int
}

// newFleet makes a database on the PostgreSQL server at a URL. Nothing scales the fleet yet.
func (c *cluster) newFleet(t *testing.T, server, image string, replicas int) *fleet {
	name := strings.TrimPrefix(strings.ToLower(t.Name()), "testonkubernetes/")
	f := &fleet{cluster: c, t: t, namespace: regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(name, "-"), journalPath: filepath.Join(t.TempDir(), "journal")}
	f.jobs, f.store = journal.New(t, f.journalPath), strings.Replace(server, "/postgres?", "/"+f.namespace+"?", 1)

	db, err := pgx.Connect(t.Context(), server)
	require.NoError(t, err)
	defer db.Close(t.Context())
	_, err = db.Exec(t.Context(), "CREATE DATABASE "+pgx.Identifier{f.namespace}.Sanitize())
	require.NoError(t, err)
	f.send(nil) // which makes River's tables

	c.apply(t, f.namespace, "fleet.yaml", map[string]any{
		"Namespace": f.namespace, "Image": image, "Argument": map[string]string{workerImage: "work", idleImage: "infinity"}[image],
		"Replicas": replicas, "Store": f.store, "Journal": f.journalPath,
	})
	t.Cleanup(func() {
		f.shell("", "kubectl delete --ignore-not-found --wait=false scaledobject,deployment,replicaset,pod --all")
	})
	return f
}

func (f *fleet) shell(input, script string, args ...string) {
	f.t.Helper()
	f.cluster.shell(f.t, f.namespace, input, script, args...)
}

func (f *fleet) createSecret() {
	f.shell(f.store, "kubectl create secret generic orders-store --from-file=url=/dev/stdin")
}

// installChart gives the chart what it requires, a minimum of 0, the truth that the workers drain, and any more values as NAME=VALUE.
func (f *fleet) installChart(more ...string) {
	f.createSecret()
	f.shell("", `helm install orders helm/scalesignal "${@/#/--set=}"`, append(more, fmt.Sprintf(
		"image=%s,deployment=%s,source=river,store_secret=orders-store,target_wait_seconds=%g,max_instances=%d,min_instances=0,drains=true",
		watcherImage, deployment, target.Seconds(), maxInstances))...)
}

// send adds a job for each length.
func (f *fleet) send(lengths []time.Duration) {
	var seconds, ids []string
	for _, length := range lengths {
		f.sent++
		seconds, ids = append(seconds, fmt.Sprint(length.Seconds())), append(ids, fmt.Sprint(f.sent))
	}
	cmd := exec.Command(*workerPath, append([]string{"send", "default", strings.Join(seconds, ",")}, ids...)...)
	cmd.Env = []string{"STORE_URL=" + f.store, "JOURNAL=" + f.journalPath}
	output, err := cmd.CombinedOutput()
	require.NoError(f.t, err, "%s", output)
}

func (f *fleet) replicas() int {
	var scale struct{ Spec struct{ Replicas int } }
	require.NoError(f.t, f.api.call(http.MethodGet, "/apis/apps/v1/namespaces/"+f.namespace+"/deployments/"+deployment+"/scale", nil, &scale))
	return scale.Spec.Replicas
}

func (f *fleet) token() string {
	token, err := f.api.secret(f.namespace, watcherName, "token")
	require.NoError(f.t, err)
	return token
}

func (f *fleet) size() (size core.Size, known bool) {
	request, err := http.NewRequestWithContext(f.t.Context(), http.MethodGet, "http://"+watcherName+"."+f.namespace+".svc:8080/size", nil)
	require.NoError(f.t, err)
	request.Header.Set("Authorization", "Bearer "+f.token())
	response, err := f.network.client.Do(request)
	if err != nil {
		return size, false // there is no watcher
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusServiceUnavailable {
		return size, false
	}
	require.Equal(f.t, http.StatusOK, response.StatusCode)
	require.NoError(f.t, json.NewDecoder(response.Body).Decode(&size))
	return size, true
}

// podTime counts each worker's pod from when it was made until it had gone. Gone is false while there is still one.
func (f *fleet) podTime() (total time.Duration, gone bool) {
	for _, p := range f.kubelet.find(f.namespace, workerImage) {
		if p.lifetime.Load() == 0 {
			return 0, false
		}
		total += time.Duration(p.lifetime.Load())
	}
	return total, true
}

// awaitSleep waits until the watcher says 0, and the last pod has gone.
func (f *fleet) awaitSleep() {
	await(f.t, quietLimit, "the fleet sleeps", func() bool {
		time.Sleep(2 * time.Second)
		size, known := f.size()
		_, gone := f.podTime()
		return known && size.Instances == 0 && f.replicas() == 0 && gone
	})
}
