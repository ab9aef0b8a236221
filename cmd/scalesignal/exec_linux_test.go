package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/scaling/ecsprotect/ecsprotecttest"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

const (
	execPatience = time.Minute
	// idle keeps a script alive, and lets its traps run.
	idle = `; echo ready; while :; do sleep 0.05; done`
)

// TestMain lets the test binary stand in for the command, since exec takes over its process.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "exec" {
		main()
	}
	m.Run()
}

// A container runs exec, on a fake ECS if it has one.
type container struct {
	t      *testing.T
	cmd    *exec.Cmd
	input  io.WriteCloser
	output *bufio.Reader
	log    string

	ecs  *ecsprotecttest.Service
	task string
}

func newContainer(t *testing.T, args ...string) *container {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*execPatience)
	t.Cleanup(cancel)
	c := &container{t: t, cmd: exec.CommandContext(ctx, os.Args[0], append([]string{"exec"}, args...)...)}
	c.cmd.Dir, c.cmd.Env, c.log = t.TempDir(), []string{"PATH=" + os.Getenv("PATH")}, filepath.Join(t.TempDir(), "log")
	return c
}

// onECS leaves the stopping of the task to the test.
func (c *container) onECS() *container {
	c.ecs = ecsprotecttest.NewService(ecsprotecttest.ServiceConfig{Start: func(task string) { c.task = task }, Stop: func(string) {}})
	c.t.Cleanup(c.ecs.Close)
	c.scale(1)
	c.cmd.Env = append(c.cmd.Env, append(c.ecs.Environment(c.task), "SCALESIGNAL_DRAIN_POLL=1")...)
	return c
}

func (c *container) scale(tasks int) {
	c.ecs.Scale(tasks)
	c.ecs.Step()
}

// asFirstProcess is false where the kernel allows no namespaces.
func (c *container) asFirstProcess() bool {
	attributes := &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	probe := exec.Command("true")
	probe.SysProcAttr, c.cmd.SysProcAttr = attributes, attributes
	return probe.Run() == nil
}

func (c *container) start() *container {
	log, err := os.Create(c.log)
	require.NoError(c.t, err)
	defer log.Close()
	output, sink, err := os.Pipe()
	require.NoError(c.t, err)
	defer sink.Close()
	require.NoError(c.t, output.SetReadDeadline(time.Now().Add(execPatience)))
	c.cmd.Stdout, c.cmd.Stderr, c.output = sink, log, bufio.NewReader(output)
	c.input, err = c.cmd.StdinPipe()
	require.NoError(c.t, err)
	require.NoError(c.t, c.cmd.Start())
	c.t.Cleanup(func() {
		output.Close() // a script that is left dies of its next word
		if c.t.Failed() {
			c.t.Log(c.logged())
		}
	})
	return c
}

func (c *container) logged() string {
	log, err := os.ReadFile(c.log)
	require.NoError(c.t, err)
	return string(log)
}

func (c *container) expect(lines ...string) {
	c.t.Helper()
	for _, want := range lines {
		line, err := c.output.ReadString('\n')
		require.NoError(c.t, err, "waiting for %q", want)
		require.Equal(c.t, want+"\n", line)
	}
}

func (c *container) awaitEvent(event string) {
	c.t.Helper()
	require.Eventually(c.t, func() bool { return strings.Contains(c.logged(), "event="+event) }, execPatience, 20*time.Millisecond, event)
}

func (c *container) signal(signal syscall.Signal) { require.NoError(c.t, c.cmd.Process.Signal(signal)) }

func (c *container) protected() bool { return c.ecs.Agent.Protected(c.task) }

func (c *container) status() int {
	_ = c.cmd.Wait() // the status says all
	return c.cmd.ProcessState.ExitCode()
}

func TestExecIsAGoodFirstProcess(t *testing.T) {
	// The orphan's parent exits at once. The orphan is gone, and no zombie, once kill can no longer find it.
	const script = `read word; printf '%s\0%s\n' "$word" "$1"; echo complaint >&2
		orphan=$(sleep 0.1 >/dev/null & echo $!); while kill -0 $orphan 2>/dev/null; do sleep 0.05; done
		for name in HUP INT QUIT USR1 USR2 WINCH; do trap "echo $name" $name; done; trap 'exit 7' TERM` + idle
	check := func(t *testing.T, c *container) {
		_, err := io.WriteString(c.start().input, "h\xe9llo\n")
		require.NoError(t, err)
		c.expect("h\xe9llo\x00--signal", "ready")
		for name, signal := range map[string]syscall.Signal{
			"HUP": syscall.SIGHUP, "INT": syscall.SIGINT, "QUIT": syscall.SIGQUIT, "USR1": syscall.SIGUSR1, "USR2": syscall.SIGUSR2, "WINCH": syscall.SIGWINCH,
		} {
			c.signal(signal)
			c.expect(name)
		}
		c.signal(syscall.SIGTERM)
		assert.Equal(t, 7, c.status())
		rest, err := io.ReadAll(c.output)
		require.NoError(t, err)
		assert.Empty(t, rest)
	}
	args := []string{"sh", "-c", script, "sh", "--signal"}
	testenv.SideBySide(t, map[string]func(*testing.T){
		"on ECS": func(t *testing.T) {
			c := newContainer(t, args...).onECS()
			check(t, c)
			assert.False(t, c.protected())
		},
		"as process 1, off ECS": func(t *testing.T) {
			c := newContainer(t, args...)
			if !c.asFirstProcess() {
				t.Skip("this kernel allows no namespaces")
			}
			check(t, c)
			assert.Equal(t, "complaint\n", c.logged())
		},
		"anywhere else, it becomes the command": func(t *testing.T) {
			c := newContainer(t, "--", "sh", "-c", `exit $(($$ % 256))`).start()
			assert.Equal(t, c.cmd.Process.Pid%256, c.status())
		},
		"a worker that is killed": func(t *testing.T) {
			assert.Equal(t, 137, newContainer(t, "sh", "-c", "kill -9 $$").onECS().start().status())
		},
	})
}

func TestExecRefusesWhatItCannotRun(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "windows.sh"), []byte("#!/bin/sh\r\n"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "plain"), nil, 0o600))
	for _, c := range []struct {
		args   []string
		status int
		want   string
	}{
		{[]string{"--"}, 127, "there is no command"},
		{[]string{"--", "bundle exec sidekiq"}, 127, `"bundle exec sidekiq" was not found in PATH`},
		{[]string{dir + "/windows.sh"}, 127, "line endings"},
		{[]string{dir + "/plain"}, 126, "permission denied"},
		{[]string{"--signal", "KILL", "true"}, 1, `(--signal) is "KILL": use the signal on which`},
		{[]string{"--drain-limit-seconds", "3d", "true"}, 1, "from 1 to 165600 seconds"},
	} {
		container := newContainer(t, c.args...).onECS().start()
		assert.Equal(t, c.status, container.status(), c.args)
		assert.Contains(t, container.logged(), c.want)
		assert.False(t, container.protected())
	}
}

func TestExecDrains(t *testing.T) {
	// It tells of each signal, and its job lasts until there is a file named done.
	const worker = `for name in TERM USR1; do trap "echo $name" $name; done; echo ready; until [ -e done ]; do sleep 0.05; done`
	drain := func(t *testing.T, args ...string) *container {
		c := newContainer(t, args...).onECS().start()
		c.expect("ready")
		require.True(t, c.protected(), "protection comes before the worker")
		c.scale(0)
		return c
	}
	finish := func(c *container) {
		require.True(c.t, c.protected())
		require.NoError(c.t, os.WriteFile(filepath.Join(c.cmd.Dir, "done"), nil, 0o600))
		c.awaitEvent("drained")
		assert.False(c.t, c.protected())
		c.signal(syscall.SIGTERM)
		assert.Zero(c.t, c.status())
	}
	testenv.SideBySide(t, map[string]func(*testing.T){
		"with the user's signal": func(t *testing.T) {
			c := drain(t, "--signal", "sigusr1", "--", "sh", "-c", worker)
			c.expect("USR1")
			finish(c)
		},
		"past a script without exec": func(t *testing.T) {
			c := drain(t, "sh", "-c", `sh -c "$0"; exit 3`, worker)
			c.expect("TERM")
			finish(c)
		},
		"with one SIGTERM, although ECS sends another": func(t *testing.T) {
			c := drain(t, "sh", "-c", worker)
			c.expect("TERM")
			c.signal(syscall.SIGTERM)
			time.Sleep(200 * time.Millisecond) // for it to arrive, if it wrongly does
			c.signal(syscall.SIGUSR1)
			c.expect("USR1")
			require.NoError(t, os.WriteFile(filepath.Join(c.cmd.Dir, "done"), nil, 0o600))
			assert.Zero(t, c.status())
		},
		"until the limit": func(t *testing.T) {
			c := drain(t, "--signal", "USR1", "--drain-limit-seconds", "1s", "sh", "-c", `trap "echo USR1" USR1; trap "echo TERM; exit" TERM`+idle)
			c.expect("USR1", "TERM")
			assert.False(t, c.protected())
			c.awaitEvent("drain_overdue")
		},
		"and tells of a worker that dies of the signal": func(t *testing.T) {
			drain(t, "sh", "-c", "echo ready; exec sleep 60").awaitEvent("signal_not_handled")
		},
		"nothing while ECS forbids it": func(t *testing.T) {
			c := newContainer(t, "sh", "-c", worker).onECS()
			c.ecs.Agent.SetFault(sinktest.Deny)
			c.ecs.API.SetFault(sinktest.Deny)
			c.start().expect("ready")
			c.awaitEvent("protection_failed")
			c.awaitEvent("service_unreadable")
			c.signal(syscall.SIGUSR1)
			c.expect("USR1")
			require.NoError(t, os.WriteFile(filepath.Join(c.cmd.Dir, "done"), nil, 0o600))
			assert.Zero(t, c.status())
		},
	})
}
