package command

import (
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/source/sqlsource"
)

// testConnectingToPostgres takes a database with four River jobs queued.
func testConnectingToPostgres(t *testing.T, program string, jobs table) {
	const password = `s3cr3t[c]|{d}^"<e> f`
	jobs.exec(`CREATE USER watcher PASSWORD '` + password + `' IN ROLE pg_read_all_data`)
	server, err := url.Parse(jobs.url)
	require.NoError(t, err)
	at := func(host string) string { return "postgres://watcher:" + password + "@" + host + "/postgres" }
	direct, pooled := at(server.Host), at(startPgBouncer(t, server, "watcher", password))
	check := checker{program, []string{"--source=river", "--river-schema=river"}}

	t.Run("through a pooler, again and again", func(t *testing.T) {
		for range 3 {
			check.reads(t, 4, pooled)
		}
		check.refuses(t, "check the user and password", strings.Replace(pooled, "s3cr3t", "s3cr3t2", 1))
		check.refuses(t, "check the database's name", pooled+"2")
	})

	t.Run("the library through a pooler", func(t *testing.T) {
		read := func(parameters string) error {
			db, err := sql.Open("pgx", strings.Replace(pooled, " ", "%20", 1)+parameters)
			require.NoError(t, err)
			defer db.Close()
			source, err := sqlsource.NewRiver(db, sqlsource.RiverConfig{Schema: "river"})
			require.NoError(t, err)
			_, err = source.Depth(t.Context())
			return err
		}
		for range 2 {
			require.NoError(t, read("?default_query_exec_mode=cache_describe"))
		}
		require.NoError(t, read(""))
		assert.ErrorContains(t, read(""), "already exists", "without the parameter, this pooler shows the fault")
	})

	t.Run("the workers' own URL", func(t *testing.T) {
		check.reads(t, 4, direct+"?pool_min_conns=2&pool_max_conns=10&pool_max_conn_lifetime=1h&application_name=orders")
		check.reads(t, 4, fmt.Sprintf("host=%s port=%s dbname=postgres user=watcher password='%s' pool_max_conns=4", server.Hostname(), server.Port(), password))
		for _, address := range []string{direct, pooled} {
			for _, name := range []string{"schema", "pgbouncer"} {
				assert.NotContains(t, check.refuses(t, name+".*remove that parameter", address+"?"+name+"=true"), "TLS settings")
			}
			check.refuses(t, `\[hidden\].*remove that parameter`, address+"?password="+url.PathEscape(password)+"&s3cr3t_rest=1")
		}
		check.refuses(t, "statement_timeout.*remove that parameter", direct+"?statement_timeout=soon")
	})

	t.Run("a private authority", func(t *testing.T) {
		ours, another := newPKI(t), newPKI(t) // like Cloud SQL's, the certificate does not name the host
		check.refuses(t, "TLS settings", direct, ours.flag())
		enableTLS(t, jobs, ours)
		for _, mode := range []string{"", "?sslmode=allow", "?sslmode=require", "?sslmode=verify-ca"} {
			check.reads(t, 4, direct+mode, ours.flag())
			check.refuses(t, "set SCALESIGNAL_STORE_CA", direct+mode, another.flag())
		}
		check.refuses(t, "set SCALESIGNAL_STORE_CA", direct+"?sslmode=verify-ca")
		check.refuses(t, "use a host name that the store's certificate has", direct+"?sslmode=verify-full", ours.flag())
	})
}

func enableTLS(t *testing.T, jobs table, certificates pki) {
	var dir string
	require.NoError(t, jobs.db.QueryRow(`SHOW data_directory`).Scan(&dir))
	info, err := os.Stat(dir)
	require.NoError(t, err)
	owner := int(info.Sys().(*syscall.Stat_t).Uid)
	writeFiles(t, dir, owner, map[string]string{"server.crt": certificates.certificate, "server.key": certificates.key})
	jobs.exec(`ALTER SYSTEM SET ssl = on`)
	jobs.exec(`SELECT pg_reload_conf()`)
	await(t, "TLS", func() (on bool) {
		require.NoError(t, jobs.db.QueryRow(`SELECT current_setting('ssl')::bool`).Scan(&on))
		return on
	})
}

func writeFiles(t *testing.T, dir string, owner int, files map[string]string) {
	for name, content := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		require.NoError(t, os.Chown(filepath.Join(dir, name), owner, -1))
	}
}

// startPgBouncer gives every client the same connection to the server, a transaction at a time.
func startPgBouncer(t *testing.T, server *url.URL, user, password string) (address string) {
	// PgBouncer refuses to run as root, and another user may be unable to enter the checkout or t.TempDir.
	const nobody = 65534
	owner, credential := os.Geteuid(), (*syscall.Credential)(nil)
	if owner == 0 {
		owner, credential = nobody, &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	dir, err := os.MkdirTemp("/tmp", "pgbouncer-")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.Chown(dir, owner, -1))
	program := testenv.Tool(t, "pgbouncer", "pgbouncer")
	lib := filepath.Join(program, "..", "..", "lib")
	output, err := exec.Command("install", program, filepath.Join(lib, "libcares.so.2"), filepath.Join(lib, "libevent-2.1.so.7"), dir).CombinedOutput()
	require.NoError(t, err, "%s", output)

	return testenv.Serve(t, "process up", func(port string) *exec.Cmd {
		writeFiles(t, dir, owner, map[string]string{
			"users": fmt.Sprintf("\"%s\" \"%s\"\n", user, strings.ReplaceAll(password, `"`, `""`)),
			"pgbouncer.ini": fmt.Sprintf(`[databases]
postgres = host=%s port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = 1
`, server.Hostname(), server.Port(), port),
		})
		cmd := exec.Command(filepath.Join(dir, "pgbouncer"), "pgbouncer.ini")
		cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, []string{"LD_LIBRARY_PATH=" + dir}, &syscall.SysProcAttr{Credential: credential}
		return cmd
	})
}
