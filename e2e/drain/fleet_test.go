//go:build linux

package drain

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/scaling/ecsprotect/ecsprotecttest"
)

const (
	patience = 3 * time.Minute
	slots    = 2
	// stopTimeout stands for the time from SIGTERM to SIGKILL, which the jobs outlast.
	stopTimeout = 2 * time.Second
)

// A library says how to run its worker, with two slots, and how to enqueue a number of jobs.
type library struct{ env, work, enqueue []string }

// A fleet is a fake ECS service whose tasks are real processes.
type fleet struct {
	*ecsprotecttest.Service
	t       *testing.T
	library library
	redis   *redis.Client
	logs    string

	mu      sync.Mutex
	running map[string]*os.Process
}

// newFleet runs each worker behind the words of wrapper.
func newFleet(t *testing.T, l library, wrapper ...string) *fleet {
	addr := testenv.Redis(t)
	l.env = append(slices.Clone(l.env), "REDIS_URL=redis://"+addr, "PATH="+os.Getenv("PATH"))
	l.work = slices.Concat(wrapper, l.work)
	f := &fleet{t: t, library: l, redis: redis.NewClient(&redis.Options{Addr: addr}), logs: t.TempDir(), running: map[string]*os.Process{}}
	f.Service = ecsprotecttest.NewService(ecsprotecttest.ServiceConfig{
		Start: f.start, Stop: f.stop,
		Undocumented: ecsprotecttest.Undocumented{BlocksPerService: true, BlocksInScaleIn: true, BlocksRenewals: true, RefusalUnprotects: true, ShufflesLists: true},
	})
	ctx, cancel := context.WithCancel(context.Background())
	var scheduling sync.WaitGroup
	scheduling.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			f.Step()
		}
	})
	t.Cleanup(func() {
		cancel()
		scheduling.Wait()
		for _, process := range f.processes() {
			killSession(process.Pid)
		}
		f.await("the tasks are gone", func() bool { return len(f.processes()) == 0 })
		f.Close()
		f.redis.Close()
		if t.Failed() {
			t.Log(f.logged())
		}
	})
	return f
}

func (f *fleet) command(words []string) *exec.Cmd {
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir, cmd.Env = "testdata", slices.Clone(f.library.env)
	return cmd
}

// start gives the task a session, which stands for its container: all in it die with the first process.
func (f *fleet) start(task string) {
	log, err := os.Create(filepath.Join(f.logs, task))
	if err != nil {
		f.t.Error(err)
		return
	}
	defer log.Close()
	cmd := f.command(f.library.work)
	cmd.Env = slices.Concat(cmd.Env, f.Environment(task), []string{"TASK=" + task})
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		f.t.Error(err)
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.running[task] = cmd.Process
	go func() {
		_ = cmd.Wait() // the jobs show how it went
		killSession(cmd.Process.Pid)
		f.Exited(task)
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.running, task)
	}()
}

func (f *fleet) stop(task string) {
	if process := f.processes()[task]; process != nil {
		_ = process.Signal(syscall.SIGTERM) // it may have gone
		time.AfterFunc(stopTimeout, func() { _ = process.Kill() })
	}
}

func killSession(leader int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		var pid int
		if _, err := fmt.Sscan(entry.Name(), &pid); err != nil {
			continue
		}
		if session, _, errno := syscall.Syscall(syscall.SYS_GETSID, uintptr(pid), 0, 0); errno == 0 && int(session) == leader {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have gone
		}
	}
}

func (f *fleet) processes() map[string]*os.Process {
	f.mu.Lock()
	defer f.mu.Unlock()
	return maps.Clone(f.running)
}

func (f *fleet) logged() string {
	var all strings.Builder
	entries, _ := os.ReadDir(f.logs)
	for _, entry := range entries {
		log, _ := os.ReadFile(filepath.Join(f.logs, entry.Name()))
		fmt.Fprintf(&all, "== %s\n%s", entry.Name(), log)
	}
	return all.String()
}

func (f *fleet) await(what string, condition func() bool) {
	f.t.Helper()
	require.Eventually(f.t, condition, patience, 100*time.Millisecond, what)
}

func (f *fleet) enqueue(jobs int) {
	output, err := f.command(append(slices.Clone(f.library.enqueue), fmt.Sprint(jobs))).CombinedOutput()
	require.NoError(f.t, err, "%s", output)
}

// jobs returns the number of each job that has started, once for each start, and of each that has finished.
func (f *fleet) jobs() (started, finished []string) {
	for _, entry := range f.redis.LRange(context.Background(), "started", 0, -1).Val() {
		started = append(started, strings.Fields(entry)[0])
	}
	return started, f.redis.LRange(context.Background(), "finished", 0, -1).Val()
}

// awaitBusy waits until so many jobs are under way on tasks that still run.
func (f *fleet) awaitBusy(jobs int) {
	f.t.Helper()
	f.await(fmt.Sprint(jobs, " jobs run"), func() bool { return f.unfinished(true) == jobs })
}

// unfinished counts the starts with no end, on the tasks that run or on those that have gone.
func (f *fleet) unfinished(onRunning bool) (n int) {
	running := f.processes()
	_, finished := f.jobs()
	for _, entry := range f.redis.LRange(context.Background(), "started", 0, -1).Val() {
		if number, task, _ := strings.Cut(entry, " "); !slices.Contains(finished, number) && (running[task] != nil) == onRunning {
			n++
		}
	}
	return n
}

func (f *fleet) release(numbers ...string) {
	for _, number := range numbers {
		require.NoError(f.t, f.redis.Set(f.t.Context(), "release:"+number, 1, 0).Err())
	}
}
