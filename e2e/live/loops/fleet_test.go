package loops

import (
	"context"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// grace is the most time from SIGTERM to SIGKILL that ECS allows.
const grace = 2 * time.Minute

// A fleet stands for a platform. Its instances are processes, and it stops the newest first, busy or not.
type fleet struct {
	t       *testing.T
	startup time.Duration
	log     *os.File
	command func() *exec.Cmd

	instances []context.CancelFunc
	alive     sync.WaitGroup
	billed    atomic.Int64
}

func newFleet(t *testing.T, startup time.Duration, log *os.File, command func() *exec.Cmd) *fleet {
	f := &fleet{t: t, startup: startup, log: log, command: command}
	t.Cleanup(func() { f.stop() })
	return f
}

func (f *fleet) size() int { return len(f.instances) }

func (f *fleet) resize(size int) {
	for len(f.instances) < size {
		ctx, stop := context.WithCancel(context.Background())
		f.instances = append(f.instances, stop)
		f.alive.Go(func() { f.runInstance(ctx) })
	}
	for _, stop := range f.instances[size:] {
		stop()
	}
	f.instances = f.instances[:size]
}

// stop returns the time of all instances, each from when it was asked for until it had gone.
func (f *fleet) stop() time.Duration {
	f.resize(0)
	f.alive.Wait()
	return time.Duration(f.billed.Load())
}

func (f *fleet) runInstance(ctx context.Context) {
	asked := time.Now()
	defer func() { f.billed.Add(int64(time.Since(asked))) }()
	select {
	case <-ctx.Done():
		return
	case <-time.After(f.startup):
	}
	process := f.command()
	process.Stdout, process.Stderr = f.log, f.log
	if err := process.Start(); err != nil {
		f.t.Error(err)
		return
	}
	exited := make(chan error, 1)
	go func() { exited <- process.Wait() }()
	select {
	case err := <-exited:
		output, _ := os.ReadFile(f.log.Name())
		f.t.Errorf("%s exited by itself: %v\n%s", process.Path, err, output[max(len(output)-2000, 0):])
		return
	case <-ctx.Done():
	}
	_ = process.Process.Signal(syscall.SIGTERM) // it fails only if the process has just gone
	defer time.AfterFunc(grace, func() { _ = process.Process.Kill() }).Stop()
	<-exited
}
