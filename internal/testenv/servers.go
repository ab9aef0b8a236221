package testenv

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Redis starts an empty server that saves nothing, and returns its host:port.
// Flags, such as "--maxmemory", "1mb", are added to its command line.
func Redis(t testing.TB, flags ...string) (addr string) {
	t.Helper()
	program, dir := Tool(t, "redis", "redis-server"), t.TempDir()
	return Serve(t, "Ready to accept connections", func(port string) *exec.Cmd {
		return exec.Command(program, append([]string{"--bind", loopback, "--port", port, "--dir", dir, "--save", ""}, flags...)...)
	})
}

// Prometheus starts a server with config as its prometheus.yml, and returns its base URL.
func Prometheus(t testing.TB, config string) (url string) {
	t.Helper()
	program, dir := Tool(t, "prometheus", "prometheus"), t.TempDir()
	file := filepath.Join(dir, "prometheus.yml")
	require.NoError(t, os.WriteFile(file, []byte(config), 0o600))
	return "http://" + Serve(t, "Server is ready to receive web requests", func(port string) *exec.Cmd {
		return exec.Command(program, "--config.file", file, "--storage.tsdb.path", filepath.Join(dir, "data"),
			"--web.listen-address", net.JoinHostPort(loopback, port))
	})
}
