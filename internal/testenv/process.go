package testenv

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	loopback      = "127.0.0.1"
	startAttempts = 3
	startTimeout  = 2 * time.Minute
	stopTimeout   = 30 * time.Second
)

// Serve runs command on a free loopback port until the test ends, and returns its host:port once it has
// printed ready. Waiting for its own words, not for the port, cannot mistake another server for it.
// The server must listen on 127.0.0.1 alone and stop on SIGINT.
func Serve(t testing.TB, ready string, command func(port string) *exec.Cmd) (addr string) {
	t.Helper()
	for attempt := 1; ; attempt++ {
		port := freePort(t)
		server := start(t, command(port))
		if server.await(ready) {
			return net.JoinHostPort(loopback, port)
		}
		portTaken := strings.Contains(server.output(), "already in use")
		if !portTaken || attempt == startAttempts {
			t.Fatalf("%s did not print %q:\n%s", server.cmd.Path, ready, server.output())
		}
	}
}

func freePort(t testing.TB) string {
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
	require.NoError(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

type process struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

func start(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "server.log"))
	require.NoError(t, err)
	defer log.Close()

	cmd.Stdout, cmd.Stderr = log, log
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	stopWithParent(cmd.SysProcAttr)
	require.NoError(t, cmd.Start())

	p := &process{cmd: cmd, log: log.Name(), exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // the log says why
	}()
	t.Cleanup(p.stop)
	return p
}

func (p *process) await(ready string) bool {
	timeout := time.After(startTimeout)
	for !strings.Contains(p.output(), ready) {
		select {
		case <-p.exited:
			return false
		case <-timeout:
			return false
		case <-time.After(20 * time.Millisecond):
		}
	}
	return true
}

func (p *process) output() string {
	output, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	return string(output)
}

// stop ignores the errors of signals, which fail only if the process has already gone.
func (p *process) stop() {
	_ = p.cmd.Process.Signal(os.Interrupt)
	select {
	case <-p.exited:
	case <-time.After(stopTimeout):
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
}
