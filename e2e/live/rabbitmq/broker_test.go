//go:build live

package rabbitmq

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/testenv"
)

// A broker has the users "admin" and "watcher", with one password. The second has the least rights that the source needs.
type broker struct{ amqp, management, password string }

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// startBroker runs Erlang's port mapper itself, since the one that a broker starts would outlive it.
func startBroker(t *testing.T, settings ...string) broker {
	epmd, dir := testenv.Tool(t, "rabbitmq", "epmd"), t.TempDir()
	_, epmdPort, _ := net.SplitHostPort(testenv.Serve(t, "entering the main select", func(port string) *exec.Cmd {
		return exec.Command(epmd, "-d", "-d", "-address", "127.0.0.1", "-port", port)
	}))

	b := broker{password: rand.Text()}
	b.management = testenv.Serve(t, "Server startup complete", func(port string) *exec.Cmd {
		b.amqp = "127.0.0.1:" + freePort(t)
		config := append([]string{
			"listeners.tcp.1 = " + b.amqp, "management.tcp.ip = 127.0.0.1", "management.tcp.port = " + port,
			"distribution.listener.interface = 127.0.0.1", "default_user = admin", "default_pass = " + b.password,
			"log.console = true", "log.file = false",
		}, settings...)
		require.NoError(t, os.WriteFile(filepath.Join(dir, "rabbitmq.conf"), []byte(strings.Join(config, "\n")+"\n"), 0o600))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "plugins"), []byte("[rabbitmq_management]."), 0o600))

		cmd := exec.Command(filepath.Join(epmd, "../../lib/rabbitmq/sbin/rabbitmq-server"))
		cmd.Dir, cmd.Env = dir, []string{
			"PATH=" + filepath.Dir(epmd) + ":/usr/bin:/bin", "HOME=" + dir, "LANG=C.UTF-8", "ERL_EPMD_PORT=" + epmdPort, "ERL_EPMD_ADDRESS=127.0.0.1",
			"ERL_FLAGS=-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} +S 1 +sbwt none +sbwtdcpu none +sbwtdio none",
			"RABBITMQ_NODENAME=rabbit@localhost", "RABBITMQ_DIST_PORT=" + freePort(t),
			"RABBITMQ_CONFIG_FILE=" + dir + "/rabbitmq.conf", "RABBITMQ_ENABLED_PLUGINS_FILE=" + dir + "/plugins",
			"RABBITMQ_MNESIA_BASE=" + dir + "/data", "RABBITMQ_LOG_BASE=" + dir + "/log",
		}
		return cmd
	})
	b.addUser(t, "watcher", "management")
	return b
}

func (b broker) url(user string) string {
	return fmt.Sprintf("http://%s:%s@%s", user, b.password, b.management)
}

func (b broker) put(t *testing.T, path, body string) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, b.url("admin")+"/api/"+path, strings.NewReader(body))
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Less(t, response.StatusCode, 300, path)
}

func (b broker) addUser(t *testing.T, name, tags string) {
	b.put(t, "users/"+name, fmt.Sprintf(`{"password":%q,"tags":%q}`, b.password, tags))
}
