package command

import (
	"bytes"
	"database/sql"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/sink/cloudwatch/cloudwatchtest"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

const patience = time.Minute

func build(t *testing.T, pkg string, flags ...string) (program string) {
	t.Helper()
	program = filepath.Join(t.TempDir(), "program")
	cmd := exec.Command("go", append(append([]string{"build", "-o", program}, flags...), pkg)...)
	cmd.Dir = testenv.Root(t)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return program
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(testenv.Root(t), path))
	require.NoError(t, err)
	return string(content)
}

// startCloudWatch also returns an environment with static credentials that reaches the fake.
func startCloudWatch(t *testing.T) (*cloudwatchtest.Server, []string) {
	server := cloudwatchtest.NewServer(sinktest.Config{})
	t.Cleanup(server.Close)
	return server, []string{
		"AWS_ACCESS_KEY_ID=fake", "AWS_SECRET_ACCESS_KEY=fake", "AWS_REGION=eu-west-1", "AWS_ENDPOINT_URL=" + server.URL(),
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

// A table is the examples' queue, in a server of its own.
type table struct {
	t   *testing.T
	db  *sql.DB
	url string
}

func startTable(t *testing.T) table {
	url := testenv.Postgres(t)
	db, err := sql.Open("pgx", url)
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	jobs := table{t, db, url}
	jobs.exec(readFile(t, "examples/internal/jobs/schema.sql"))
	return jobs
}

func (j table) exec(statement string, args ...any) {
	j.t.Helper()
	_, err := j.db.Exec(statement, args...)
	require.NoError(j.t, err)
}

func (j table) enqueue(payloads ...string) {
	j.exec(`INSERT INTO jobs (payload) SELECT unnest($1::text[])`, payloads)
}

// states lists the jobs' states in the order they were enqueued.
func (j table) states() (states string) {
	require.NoError(j.t, j.db.QueryRow(`SELECT string_agg(state, ' ' ORDER BY id) FROM jobs`).Scan(&states))
	return states
}

func await(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(20 * time.Millisecond) {
		require.False(t, time.Now().After(deadline), "still waiting for %s", what)
	}
}

func (j table) await(states string) {
	j.t.Helper()
	await(j.t, states, func() bool { return j.states() == states })
}

// A process has only the environment that it is given. Its output may be read once it has exited.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
	exited         chan struct{}
}

func start(t *testing.T, program string, environment []string, args ...string) *process {
	t.Helper()
	p := &process{t: t, cmd: exec.Command(program, args...), exited: make(chan struct{})}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = append([]string{"SCALESIGNAL_FLEET=orders"}, environment...), &p.stdout, &p.stderr
	require.NoError(t, p.cmd.Start())
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // the status is read from ProcessState
	}()
	t.Cleanup(func() {
		_ = p.cmd.Process.Kill() // fails if it has gone
		if <-p.exited; t.Failed() {
			t.Log(p.stderr.String())
		}
	})
	return p
}

func (p *process) status(within time.Duration) int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(within):
		p.t.Fatalf("still running after %s", within)
	}
	return p.cmd.ProcessState.ExitCode()
}

// terminate does as a platform does, and requires a clean exit before SIGKILL would come.
func (p *process) terminate(grace time.Duration) {
	p.t.Helper()
	began := time.Now()
	require.NoError(p.t, p.cmd.Process.Signal(syscall.SIGTERM))
	require.Zero(p.t, p.status(grace))
	p.t.Logf("stopped in %.1f s of %s", time.Since(began).Seconds(), grace)
}

func (p *process) output() string { return p.stdout.String() + p.stderr.String() }

// newest adds up the last sample of each series of a metric, however the cloud spells its name.
func newest(all []sinktest.Series, name string) (sum float64, found bool) {
	for _, series := range all {
		if strings.HasSuffix(strings.ReplaceAll(series.Name, "/", "."), name) {
			sum, found = sum+series.Samples[len(series.Samples)-1].Value, true
		}
	}
	return sum, found
}

func requireNewest(t *testing.T, want float64, all []sinktest.Series, name string) {
	t.Helper()
	got, found := newest(all, name)
	require.True(t, found, "%s was never sent", name)
	require.Equal(t, want, got, name)
}
