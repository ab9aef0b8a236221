//go:build live

package pgjobs

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/internal/testenv"
)

type options = map[string]any

// A database is seen by its owner, and by a reader who has only the rights that the manual names.
type database struct {
	url           string
	owner, reader *sql.DB
}

func startDatabase(t testing.TB) database {
	url := testenv.Postgres(t)
	_, server, _ := strings.Cut(url, "@")
	open := func(url string) *sql.DB {
		db, err := sql.Open("pgx", url)
		require.NoError(t, err)
		t.Cleanup(func() { db.Close() })
		return db
	}
	d := database{url, open(url), open("postgres://reader:reader@" + server + "&timezone=America/New_York")}
	_, err := d.owner.ExecContext(t.Context(), "CREATE USER reader PASSWORD 'reader'")
	require.NoError(t, err)
	return d
}

// A library is installed in a schema of its own, and has a process that runs no jobs unless it is told to.
type library struct {
	database
	*node
	script, schema string
}

func (d database) install(t testing.TB, script, readTables string) library {
	l := library{database: d, script: script, schema: "s" + strings.ToLower(rand.Text())}
	l.node = l.start(t, "client")
	l.must(t, "toString") // it answers once the tables are made
	l.execute(t, "GRANT USAGE ON SCHEMA {schema} TO reader; GRANT SELECT ON "+readTables+" TO reader")
	return l
}

func (l library) sql(statement string) string {
	return strings.ReplaceAll(statement, "{schema}", l.schema)
}

func (l library) execute(t testing.TB, statement string) {
	t.Helper()
	_, err := l.owner.ExecContext(t.Context(), l.sql(statement))
	require.NoError(t, err)
}

// column returns the values of a query that has one column.
func (l library) column(ctx context.Context, query string, args ...any) (values []string, err error) {
	var encoded []byte
	if err := l.owner.QueryRowContext(ctx, "SELECT to_json(ARRAY("+l.sql(query)+")::text[])", args...).Scan(&encoded); err != nil {
		return nil, err
	}
	return values, json.Unmarshal(encoded, &values)
}

func (l library) add(t *testing.T, jobs int, kind string, with options) {
	for range jobs {
		l.must(t, "add", "emails", kind, with)
	}
}

func (library) Elapse(_ context.Context, d time.Duration) error {
	time.Sleep(d)
	return nil
}

// A node is a process that runs one of the scripts in testdata.
type node struct {
	kill func() // with SIGKILL

	mu      sync.Mutex
	calls   *json.Encoder
	results *json.Decoder
}

func (l library) start(t testing.TB, role string) *node {
	program := testenv.Tool(t, "pgjobs", "node")
	cmd := exec.Command(program, filepath.Join("testdata", l.script))
	cmd.Env = []string{"NODE_PATH=" + filepath.Join(program, "../../node_modules"), "DATABASE_URL=" + l.url, "SCHEMA=" + l.schema, "ROLE=" + role}
	cmd.Stderr = os.Stderr
	input, err := cmd.StdinPipe()
	require.NoError(t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	n := &node{calls: json.NewEncoder(input), results: json.NewDecoder(output), kill: sync.OnceFunc(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })}
	t.Cleanup(n.kill)
	return n
}

func (n *node) call(result any, methodAndArgs ...any) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if err := n.calls.Encode(methodAndArgs); err != nil {
		return err
	}
	if err := n.results.Decode(result); err != nil {
		return fmt.Errorf("calling %v: %w", methodAndArgs, err)
	}
	return nil
}

func (n *node) do(methodAndArgs ...any) error { return n.call(new(any), methodAndArgs...) }

func (n *node) must(t testing.TB, methodAndArgs ...any) {
	t.Helper()
	require.NoError(t, n.do(methodAndArgs...))
}

type load struct{ queued, running, blocked, ended int64 }

// await waits until the queue "emails" has the load.
func await(t *testing.T, source core.Source, want load) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		depths, err := source.Depth(t.Context())
		require.NoError(c, err)
		var got load
		for _, d := range depths {
			if d.Queue == "emails" {
				got = load{d.Queued, d.Running, d.Other["blocked"], d.Ended}
			}
		}
		assert.Equal(c, want, got)
	}, 2*time.Minute, 100*time.Millisecond)
}
