//go:build live && linux

package kubernetes

import (
	"flag"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/scalesignal/scalesignal/internal/testenv"
)

var (
	enabled = flag.Bool("kubernetes", false, "run the loop, which takes half an hour")
	// These are given to the copy of the test in the network namespace, where Go could download nothing.
	commandPath = flag.String("built-command", "", "for the test's own use")
	workerPath  = flag.String("built-worker", "", "for the test's own use")
)

func TestOnKubernetes(t *testing.T) {
	switch {
	case !*enabled:
		t.Skip("run it with make kubernetes")
	case *commandPath == "":
		rerunOffTheNetwork(t)
		return
	}
	raiseLoopback(t)
	c := startCluster(t)
	testenv.SideBySide(t, map[string]func(*testing.T){
		"follows":        c.followsEachSize,
		"tolerance":      c.stallsWithTheDefaultTolerance,
		"no size":        c.holdsWithNoSize,
		"watcher killed": c.holdsWithoutAWatcher,
		"store stopped":  c.holdsWithoutAStore,
		"manual":         c.sleepsAndWakesAsTheManualSays,
		"traces":         c.comparesWithKEDA,
	})
}

func rerunOffTheNetwork(t *testing.T) {
	test := exec.Command(os.Args[0], append(os.Args[1:],
		"-built-command="+testenv.Build(t, ".", "./cmd/scalesignal"), "-built-worker="+testenv.Build(t, "e2e", "./live/loops/riverjobs"))...)
	test.Stdout, test.Stderr = os.Stdout, os.Stderr
	test.Env = append(os.Environ(), "CI=1") // a missing program must fail it, or this test would pass
	test.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	if user, group := os.Getuid(), os.Getgid(); user != 0 {
		test.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		test.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: user, HostID: user, Size: 1}}
		test.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: group, HostID: group, Size: 1}}
		test.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN}
	}
	require.NoError(t, test.Start(), "making a network namespace needs root, or unprivileged user namespaces")
	require.NoError(t, test.Wait())
}

func raiseLoopback(t *testing.T) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	require.NoError(t, err)
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	require.NoError(t, err)
	request.SetUint16(unix.IFF_UP)
	require.NoError(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
}

// await fails the test unless done becomes true in time. Unlike require.Eventually, it lets done fail the test too.
func await(t *testing.T, limit time.Duration, what string, done func() bool) (took time.Duration) {
	t.Helper()
	began := time.Now()
	for !done() {
		require.Less(t, time.Since(began), limit, "waiting until %s", what)
		time.Sleep(time.Second)
	}
	return time.Since(began)
}
