//go:build live && linux

package kubernetes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/chart"
)

// The images that the kubelet knows.
const (
	watcherImage = "registry.example/scalesignal"
	workerImage  = "river-worker"
	idleImage    = "idle"
)

// startup stands for a node and an image pull: a worker's process starts this long after its pod was made.
const startup = 30 * time.Second

// A kubelet stands for the scheduler and for one node. It runs each pod's first container as a process,
// with its arguments, variables, readiness probe and grace period. It restarts nothing.
type kubelet struct {
	t       *testing.T
	api     *api
	logs    string
	running sync.WaitGroup

	mu   sync.Mutex
	pods map[string]*pod // by UID, and also those that have gone
}

type pod struct {
	Metadata struct {
		Name, Namespace, UID       string
		Labels                     map[string]string
		DeletionGracePeriodSeconds *int
	}
	Spec struct{ Containers []chart.Container }

	made     time.Time
	deleted  chan time.Duration // gets the grace period
	crash    chan struct{}
	address  atomic.Pointer[string] // while it is ready, if it has a port
	failed   atomic.Bool            // its process has ended, and the pod was not deleted
	lifetime atomic.Int64           // once it has gone
}

func (p *pod) path() string {
	return "/api/v1/namespaces/" + p.Metadata.Namespace + "/pods/" + p.Metadata.Name
}

func startKubelet(t *testing.T, api *api) *kubelet {
	k := &kubelet{t: t, api: api, logs: t.TempDir(), pods: map[string]*pod{}}
	ctx, stop := context.WithCancel(context.Background())
	t.Cleanup(func() {
		stop()
		k.running.Wait()
	})
	k.running.Go(func() {
		for ctx.Err() == nil {
			if err := k.watch(ctx); ctx.Err() == nil {
				t.Logf("watching pods again after: %v", err)
				time.Sleep(time.Second)
			}
		}
	})
	return k
}

// watch hears of every pod that exists, and then of each change, until the API server ends it.
func (k *kubelet) watch(ctx context.Context) error {
	events, err := k.api.open(ctx, http.MethodGet, "/api/v1/pods?watch=true&resourceVersion=0", nil)
	if err != nil {
		return err
	}
	defer events.Close()
	for decoder := json.NewDecoder(events); ; {
		var event struct {
			Type   string
			Object *pod
		}
		if err := decoder.Decode(&event); err != nil {
			return err
		}
		if event.Type == "ERROR" {
			return errors.New("the API server sent an error")
		}
		p, isNew := k.note(event.Object)
		if isNew {
			k.running.Go(func() { k.run(ctx, p) })
		}
		if grace := event.Object.Metadata.DeletionGracePeriodSeconds; grace != nil && len(p.deleted) == 0 {
			p.deleted <- time.Duration(*grace) * time.Second
		}
	}
}

func (k *kubelet) note(seen *pod) (p *pod, isNew bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if known := k.pods[seen.Metadata.UID]; known != nil {
		return known, false
	}
	seen.made, seen.deleted, seen.crash = time.Now(), make(chan time.Duration, 1), make(chan struct{})
	k.pods[seen.Metadata.UID] = seen
	return seen, true
}

// find returns the pods of an image that a namespace has had.
func (k *kubelet) find(namespace, image string) (found []*pod) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, p := range k.pods {
		if p.Metadata.Namespace == namespace && p.Spec.Containers[0].Image == image {
			found = append(found, p)
		}
	}
	return found
}

func (k *kubelet) run(ctx context.Context, p *pod) {
	// The API server gives a grace period only to a pod that is on a node.
	k.tell(http.MethodPost, p.path()+"/binding", object{"metadata": object{"name": p.Metadata.Name}, "target": object{"name": "node"}})
	delay := map[string]time.Duration{workerImage: startup}[p.Spec.Containers[0].Image]
	select {
	case <-ctx.Done():
	case <-p.deleted:
	case <-time.After(delay):
		if err := k.runContainer(ctx, p); err != nil {
			k.t.Errorf("%s: %v", p.path(), err)
		}
	}
	p.lifetime.Store(int64(time.Since(p.made)))
	if ctx.Err() == nil {
		k.tell(http.MethodDelete, p.path(), object{"gracePeriodSeconds": 0})
	}
}

// tell allows for a pod that has gone meanwhile.
func (k *kubelet) tell(method, path string, body object) {
	if err := k.api.call(method, path, body, nil); !errors.Is(err, errNotFound) {
		assert.NoError(k.t, err)
	}
}

// runContainer returns once the pod is deleted and its process has ended.
func (k *kubelet) runContainer(ctx context.Context, p *pod) error {
	log, err := os.Create(filepath.Join(k.logs, p.Metadata.Namespace+"."+p.Metadata.Name))
	if err != nil {
		return err
	}
	defer log.Close()
	process, address, err := k.command(ctx, p)
	if err != nil {
		return err
	}
	process.Stdout, process.Stderr = log, log
	if err := process.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- process.Wait() }()
	defer p.address.Store(nil)

	for probe, crash := time.After(0), p.crash; ; {
		select {
		case <-probe:
			if probe = nil; isReady(p.Spec.Containers[0], address) {
				k.setReady(p, &address)
			} else {
				probe = time.After(time.Second)
			}
		case <-crash:
			crash, _ = nil, process.Process.Kill() // signals fail only if the process has just gone
		case grace := <-p.deleted:
			if p.address.Store(nil); exited != nil {
				_ = process.Process.Signal(syscall.SIGTERM)
				defer time.AfterFunc(grace, func() { _ = process.Process.Kill() }).Stop()
				<-exited
			}
			return nil
		case err := <-exited:
			if ctx.Err() != nil {
				return nil
			}
			output, _ := os.ReadFile(log.Name())
			k.t.Logf("%s exited: %v\n%s", p.path(), err, output[max(len(output)-300, 0):])
			probe, exited = nil, nil
			p.failed.Store(true)
			k.setReady(p, nil)
		case <-ctx.Done():
			if exited != nil {
				<-exited
			}
			return nil
		}
	}
}

// command gives a container that has a port another, since all pods share one network.
func (k *kubelet) command(ctx context.Context, p *pod) (process *exec.Cmd, address string, err error) {
	container := p.Spec.Containers[0]
	program := map[string]string{watcherImage: *commandPath, workerImage: *workerPath, idleImage: "sleep"}[container.Image]
	process = exec.CommandContext(ctx, program, container.Args...)
	process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	process.Env, err = container.Environ(func(name, key string) (string, error) { return k.api.secret(p.Metadata.Namespace, name, key) })
	if err != nil || len(container.Ports) == 0 {
		return process, "", err
	}
	if !slices.Contains(process.Env, fmt.Sprint("PORT=", container.Ports[0].ContainerPort)) {
		return nil, "", errors.New("PORT is not the container's port")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, "", err
	}
	address = listener.Addr().String()
	process.Env = append(process.Env, "PORT="+strings.TrimPrefix(address, "127.0.0.1:"))
	return process, address, listener.Close()
}

func isReady(container chart.Container, address string) bool {
	if container.ReadinessProbe == nil {
		return true
	}
	response, err := http.Get("http://" + address + container.ReadinessProbe.HTTPGet.Path)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// setReady takes nil for a pod that is not.
func (k *kubelet) setReady(p *pod, address *string) {
	p.address.Store(address)
	ready := object{"type": "Ready", "status": map[bool]string{true: "True", false: "False"}[address != nil], "lastTransitionTime": time.Now().UTC().Format(time.RFC3339)}
	k.tell(http.MethodPatch, p.path()+"/status", object{"status": object{"phase": "Running", "conditions": []object{ready}}})
}
