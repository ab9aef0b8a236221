package testenv

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// releaseCommit is the latest release. What was written against it must keep working.
const releaseCommit = "e32018402ccd1df687d0460994e32f41dd6575e9"

// Release returns a folder that holds the files of the latest release, until the test ends.
func Release(t testing.TB) string {
	t.Helper()
	archive, dir := filepath.Join(t.TempDir(), "release.tar"), t.TempDir()
	output, err := exec.Command("git", "-C", Root(t), "archive", "--output", archive, releaseCommit).CombinedOutput()
	require.NoError(t, err, `%sthe release, %s, must be in this checkout's history: in a shallow clone, run "git fetch --unshallow"`,
		output, releaseCommit)
	run(t, exec.Command("tar", "-xf", archive, "-C", dir))
	return dir
}
