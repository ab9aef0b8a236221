// Package testenv finds the pinned programs that e2e/install-tools.sh installs, and runs servers for the
// length of a test, on loopback.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Root returns the top folder of the checkout.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	require.NoError(t, err)
	for {
		if _, err := os.Stat(filepath.Join(dir, "e2e", "install-tools.sh")); err == nil {
			return dir
		}
		parent := filepath.Dir(dir)
		require.NotEqual(t, dir, parent, "run the tests from inside the checkout")
		dir = parent
	}
}

// Tool returns the path of a program in an environment of e2e/install-tools.sh, as in
// Tool(t, "prometheus", "promtool"). A missing program skips the test, but fails it where CI is set.
func Tool(t testing.TB, environment, program string) string {
	t.Helper()
	path, err := exec.LookPath(filepath.Join(Root(t), ".tools", environment, "bin", program))
	if err != nil {
		missing := t.Skipf
		if os.Getenv("CI") != "" {
			missing = t.Fatalf
		}
		missing("%s is not installed: run e2e/install-tools.sh %s", program, environment)
	}
	return path
}

// Build compiles a command of the module in a folder of the checkout, as in Build(t, ".", "./cmd/scalesignal").
func Build(t testing.TB, module, command string) (program string) {
	t.Helper()
	program = filepath.Join(t.TempDir(), filepath.Base(command))
	run(t, exec.Command("go", "build", "-C", filepath.Join(Root(t), module), "-o", program, command))
	return program
}
