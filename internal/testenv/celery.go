package testenv

import (
	_ "embed" // for the application
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

//go:embed celery_app.py
var celeryApp []byte

// A CeleryApp is a real Celery application with one task, which lasts until it is released.
type CeleryApp struct {
	t           testing.TB
	python, dir string
	env         []string
}

// Celery returns an application on a broker. Its settings are a JSON object, and "{}" leaves Celery's defaults.
func Celery(t testing.TB, brokerURL, settings string) *CeleryApp {
	t.Helper()
	app := &CeleryApp{t: t, python: Tool(t, "celery", "python"), dir: t.TempDir()}
	app.env = []string{
		"BROKER_URL=" + brokerURL, "SETTINGS=" + settings, "HOME=" + app.dir,
		"AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test", "AWS_EC2_METADATA_DISABLED=true",
	}
	require.NoError(t, os.WriteFile(filepath.Join(app.dir, "app.py"), celeryApp, 0o600))
	return app
}

func (a *CeleryApp) command(args ...string) *exec.Cmd {
	cmd := exec.Command(a.python, args...)
	cmd.Dir, cmd.Env = a.dir, a.env
	return cmd
}

func (a *CeleryApp) run(args ...string) {
	a.t.Helper()
	output, err := a.command(args...).CombinedOutput()
	require.NoError(a.t, err, "%s", output)
}

// Send takes pairs of a number of tasks and the options of apply_async, as in "3", `{"countdown": 60}`.
func (a *CeleryApp) Send(batches ...string) {
	a.t.Helper()
	a.run(append([]string{"app.py"}, batches...)...)
}

// Worker starts a worker with two slots, and returns its main process once it is ready. The worker is killed
// when the test ends. On Linux its pool's processes die with it.
func (a *CeleryApp) Worker(flags ...string) *os.Process {
	a.t.Helper()
	worker := start(a.t, a.command(append([]string{"-m", "celery", "-A", "app", "worker", "-c", "2", "-l", "INFO"}, flags...)...))
	a.t.Cleanup(func() { _ = worker.cmd.Process.Kill() }) // it may have gone already
	require.True(a.t, worker.await(" ready."), "the worker did not start:\n%s", worker.output())
	return worker.cmd.Process
}

// Started counts the tasks that have started.
func (a *CeleryApp) Started() int {
	marks, err := filepath.Glob(filepath.Join(a.dir, "started-*"))
	require.NoError(a.t, err)
	return len(marks)
}

// Release lets every task end.
func (a *CeleryApp) Release() {
	require.NoError(a.t, os.WriteFile(filepath.Join(a.dir, "release"), nil, 0o600))
}
