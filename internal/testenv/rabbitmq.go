package testenv

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A Broker is a RabbitMQ server. Its user "admin" may do anything, and all its users have one password.
type Broker struct {
	// AMQP and Management are each a host:port.
	AMQP, Management string
	Password         string
}

// RabbitMQ starts an empty broker with the management plugin. Settings are lines of its rabbitmq.conf.
// Quorum queues report their counts every half second, in place of every five.
func RabbitMQ(t testing.TB, settings ...string) Broker {
	t.Helper()
	// A port mapper that the broker started itself would outlive it.
	epmd, dir := Tool(t, "rabbitmq", "epmd"), t.TempDir()
	_, epmdPort, _ := net.SplitHostPort(Serve(t, "entering the main select", func(port string) *exec.Cmd {
		return exec.Command(epmd, "-d", "-d", "-address", loopback, "-port", port)
	}))

	b := Broker{Password: rand.Text()}
	b.Management = Serve(t, "Server startup complete", func(port string) *exec.Cmd {
		b.AMQP = net.JoinHostPort(loopback, freePort(t))
		config := append([]string{
			"listeners.tcp.1 = " + b.AMQP, "management.tcp.ip = " + loopback, "management.tcp.port = " + port,
			"distribution.listener.interface = " + loopback, "default_user = admin", "default_pass = " + b.Password,
			"log.console = true", "log.file = false",
		}, settings...)
		require.NoError(t, os.WriteFile(filepath.Join(dir, "rabbitmq.conf"), []byte(strings.Join(config, "\n")+"\n"), 0o600))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "plugins"), []byte("[rabbitmq_management]."), 0o600))

		cmd := exec.Command(filepath.Join(epmd, "../../lib/rabbitmq/sbin/rabbitmq-server"))
		cmd.Dir, cmd.Env = dir, []string{
			"PATH=" + filepath.Dir(epmd) + ":/usr/bin:/bin", "HOME=" + dir, "LANG=C.UTF-8", "ERL_EPMD_PORT=" + epmdPort, "ERL_EPMD_ADDRESS=" + loopback,
			"ERL_FLAGS=-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} +S 1 +sbwt none +sbwtdcpu none +sbwtdio none -rabbit quorum_tick_interval 500",
			"RABBITMQ_NODENAME=rabbit@localhost", "RABBITMQ_DIST_PORT=" + freePort(t),
			"RABBITMQ_CONFIG_FILE=" + dir + "/rabbitmq.conf", "RABBITMQ_ENABLED_PLUGINS_FILE=" + dir + "/plugins",
			"RABBITMQ_MNESIA_BASE=" + dir + "/data", "RABBITMQ_LOG_BASE=" + dir + "/log",
		}
		return cmd
	})
	return b
}

// ManagementURL returns the management API's URL, with a user's login.
func (b Broker) ManagementURL(user string) string {
	return fmt.Sprintf("http://%s:%s@%s", user, b.Password, b.Management)
}

// AMQPURL returns the URL at which "admin" reaches a virtual host.
func (b Broker) AMQPURL(virtualHost string) string {
	return fmt.Sprintf("amqp://admin:%s@%s/%s", b.Password, b.AMQP, virtualHost)
}

// Put creates or replaces what the management API has at a path, such as "vhosts/shop".
func (b Broker) Put(t testing.TB, path, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, b.ManagementURL("admin")+"/api/"+path, strings.NewReader(body))
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Less(t, response.StatusCode, http.StatusMultipleChoices, path)
}

// AddUser adds a user that may use no virtual host yet.
func (b Broker) AddUser(t testing.TB, name, tags string) {
	t.Helper()
	b.Put(t, "users/"+name, fmt.Sprintf(`{"password":%q,"tags":%q}`, b.Password, tags))
}
