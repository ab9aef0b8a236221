package testenv

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

const nobody = 65534

// Postgres starts an empty server, and returns its superuser's connection URL.
// Flags, such as "--max_connections=500", are added to its command line.
func Postgres(t testing.TB, flags ...string) (url string) {
	t.Helper()
	return initPostgres(t).serve(t, "data", flags...)
}

// PostgresWithStandby also starts a server that streams from the first, and returns the URLs of both.
func PostgresWithStandby(t testing.TB) (primary, standby string) {
	t.Helper()
	p := initPostgres(t)
	primary = p.serve(t, "data")
	run(t, p.command("pg_basebackup", "--dbname="+primary, "--pgdata=standby", "--write-recovery-conf", "--checkpoint=fast", "--no-sync"))
	return primary, p.serve(t, "standby")
}

// postgres is an installation with an empty cluster in the folder "data".
type postgres struct {
	command  func(program string, args ...string) *exec.Cmd
	password string
}

func initPostgres(t testing.TB) postgres {
	t.Helper()
	prefix := filepath.Dir(filepath.Dir(Tool(t, "postgresql", "postgres")))
	// Not t.TempDir: another user must be able to enter it, and copyPostgres needs a short path.
	dir, err := os.MkdirTemp("/tmp", "pg-")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })

	// Without a password, any user of this machine could run programs as the server's user.
	password := rand.Text()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "password"), []byte(password), 0o600))

	// PostgreSQL refuses to run as root, and another user may be unable to enter the checkout.
	var user *syscall.Credential
	if os.Geteuid() == 0 {
		copyPostgres(t, prefix, dir)
		run(t, exec.Command("chown", "-Rh", fmt.Sprintf("%d:%d", nobody, nobody), dir))
		prefix, user = dir, &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(prefix, "bin", program), args...)
		cmd.Dir, cmd.Env = dir, []string{"LC_ALL=C", "TZ=GMT"}
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: user}
		return cmd
	}

	run(t, command("initdb", "--pgdata=data", "--username=postgres", "--pwfile=password", "--auth=scram-sha-256",
		"--encoding=UTF8", "--no-sync"))
	return postgres{command, password}
}

func (p postgres) serve(t testing.TB, folder string, flags ...string) (url string) {
	t.Helper()
	addr := Serve(t, "database system is ready to accept", func(port string) *exec.Cmd {
		return p.command("postgres", append([]string{"-D", folder, "-h", loopback, "-p", port,
			"--unix_socket_directories=", "--fsync=off", "--full_page_writes=off"}, flags...)...)
	})
	return fmt.Sprintf("postgres://postgres:%s@%s/postgres?sslmode=disable", p.password, addr)
}

// copyPostgres copies an installation into dir. Conda writes the installation's path into its programs,
// so the copies get dir in its place, padded with slashes to the same length.
func copyPostgres(t testing.TB, prefix, dir string) {
	t.Helper()
	for _, folder := range []string{"bin", "lib", "share"} {
		run(t, exec.Command("cp", "-RP", filepath.Join(prefix, folder), dir))
	}
	written := filepath.Dir(run(t, exec.Command(filepath.Join(prefix, "bin", "pg_config"), "--sharedir")))
	require.LessOrEqual(t, len(dir), len(written))
	padded := dir + strings.Repeat("/", len(written)-len(dir))

	// A child forked while a program is open for writing would make running it fail with "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	for _, name := range []string{"initdb", "postgres"} {
		path := filepath.Join(dir, "bin", name)
		program, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, bytes.ReplaceAll(program, []byte(written), []byte(padded)), 0o700))
	}
}

func run(t testing.TB, cmd *exec.Cmd) (output string) {
	t.Helper()
	printed, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s:\n%s", cmd, printed)
	return strings.TrimSpace(string(printed))
}
