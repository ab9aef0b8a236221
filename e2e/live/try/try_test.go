//go:build live

package try

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/testenv"
)

const (
	password = "made-up-password"
	// content is in every job, as a user's data would be.
	content = "4.000731"
	// markup is the name of a queue.
	markup = "<i>mail</i>"
)

// Each fleet is one worker of two slots, with a backlog of 200 jobs of 4 s.
func TestTheFourSteps(t *testing.T) {
	bin := t.TempDir()
	build := exec.Command("go", "build", "-buildvcs=false", "-o", bin, "./cmd/scalesignal")
	build.Dir = testenv.Root(t)
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)

	t.Run("sidekiq", func(t *testing.T) {
		t.Parallel()
		store := startRedis(t)
		ruby := testenv.Tool(t, "sidekiq", "ruby")
		debian := filepath.Join(ruby, "..", "..", "debian", "usr")
		command := func(args ...string) *exec.Cmd {
			cmd := exec.CommandContext(t.Context(), ruby, args...)
			cmd.Dir, cmd.Env = "testdata", []string{"GEM_PATH=" + filepath.Join(debian, "share", "rubygems-integration", "all"), "REDIS_URL=" + store}
			return cmd
		}
		worker := command(filepath.Join(debian, "bin", "sidekiq"), "-r", "./sidekiq_app.rb", "-c", "2", "-q", markup)
		require.NoError(t, worker.Start())
		t.Cleanup(func() { _ = worker.Wait() }) // its context has killed it
		output, err := command("-r./sidekiq_app", "-e", fmt.Sprintf("200.times { Nap.set(queue: %q).perform_async(%q) }", markup, content)).CombinedOutput()
		require.NoError(t, err, "%s", output)

		dir := follow(t, bin, "sidekiq", store)
		status := open(t, filepath.Join(dir, "status.html"))
		assert.Contains(t, status.Text, `"`+markup+`"`)
		assert.Zero(t, status.Italics)
	})
	t.Run("celery", func(t *testing.T) {
		t.Parallel()
		store := startRedis(t)
		app := testenv.Celery(t, store, "{}")
		app.Worker()
		app.Send("200", `{"args": [`+content+`]}`)
		follow(t, bin, "celery", store)
	})
}

func startRedis(t *testing.T) (store string) {
	return "redis://:" + password + "@" + testenv.Redis(t, "--requirepass", password)
}

// follow runs the page's commands in one shell, with only the store and the port changed, and returns their folder.
func follow(t *testing.T, bin, source, store string) (dir string) {
	page, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "try.md"))
	require.NoError(t, err)
	text := strings.NewReplacer("redis://localhost:6379", store, "sidekiq", source, "8080", freePort(t)).Replace(string(page))
	steps := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(text, -1)
	require.Len(t, steps, 4)
	script := "set -e\n" + steps[0][1] + steps[1][1] +
		// In place of a week: until there has been a size for a few reads.
		`for _ in $(seq 600); do sleep 1; if [ "$(grep -c '"size"' orders.jsonl)" -ge 3 ]; then break; fi; done` + "\n" +
		steps[2][1] + steps[3][1] + "echo $SCALESIGNAL_SIZE_TOKEN > token\n"

	dir = t.TempDir()
	// A file, since the watcher would hold a pipe open.
	log, err := os.Create(filepath.Join(dir, "log"))
	require.NoError(t, err)
	defer log.Close()
	shell := exec.Command("bash", "-c", script)
	shell.Dir, shell.Stdout, shell.Stderr = dir, log, log
	shell.Env, shell.SysProcAttr = []string{"PATH=" + bin + ":" + os.Getenv("PATH")}, &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, shell.Start())
	defer func() { _ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) }() // the watcher, if it still runs
	err = shell.Wait()

	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		return string(text)
	}
	t.Log(read("log"))
	require.NoError(t, err)
	for _, want := range []string{
		`Nothing was sent`, `the fleet that ran +\d+ +1\.0 +1 `, `instances of 2 slots`, `scalesignal would have cost .* tuned KEDA`,
		`target_wait_seconds = \d+`, `Fleet "orders" needs \d+ instances?, .*publishes nothing`, `The target is being`, `job length +[345](\.\d+)? s`,
	} {
		assert.Regexp(t, want, read("log"))
	}
	for _, name := range []string{"log", "orders.jsonl", "replay.html", "status.html"} {
		assert.NotRegexp(t, password+"|"+regexp.QuoteMeta(content)+"|"+strings.TrimSpace(read("token")), read(name), name)
	}
	for name, charts := range map[string]int{"replay.html": 2, "status.html": 3} {
		shown := open(t, filepath.Join(dir, name))
		assert.Equal(t, charts, shown.Charts, "charts of %s with a line across them", name)
		assert.Zero(t, shown.Fetched, name)
		assert.False(t, shown.Overflows, name)
	}
	return dir
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

// A rendering is what a browser made of a page.
type rendering struct {
	Text                     string
	Charts, Italics, Fetched int
	Overflows                bool
}

// measure is added to a copy of a page, and replaces the page with its rendering.
const measure = `<script>onload = () => {
  const drawn = line => line.getBoundingClientRect().width > 300 && getComputedStyle(line).stroke !== "none";
  document.documentElement.textContent = encodeURIComponent(JSON.stringify({
    Text: document.body.innerText,
    Charts: [...document.querySelectorAll("svg")].filter(svg => [...svg.querySelectorAll("polyline")].some(drawn)).length,
    Italics: document.querySelectorAll("i").length,
    Fetched: performance.getEntriesByType("resource").length + document.querySelectorAll("[src], [href]").length,
    Overflows: document.documentElement.scrollWidth > innerWidth,
  }));
}</script>`

func open(t *testing.T, path string) (shown rendering) {
	browser, err := exec.LookPath("chromium")
	require.NoError(t, err, "install Chromium, as with apt-get install chromium")
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	copied := filepath.Join(t.TempDir(), "page.html")
	require.NoError(t, os.WriteFile(copied, append(page, measure...), 0o600))

	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=" + t.TempDir(), "--window-size=500,900", "--dump-dom", "file://" + copied,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // without which it does not start as root
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), browser, args...)
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Minute
	dom, err := cmd.Output()
	require.NoError(t, err, stderr.String())
	text, err := url.PathUnescape(regexp.MustCompile(`%7B.*%7D`).FindString(string(dom)))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal([]byte(text), &shown), "%s", dom)
	return shown
}
