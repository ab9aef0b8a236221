package command

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/testenv"
)

func testConnectingToRedis(t *testing.T, program string) {
	check := checker{program, []string{"--source=redis-list", "--queues=mail"}}

	t.Run("a password as it is typed", func(t *testing.T) {
		const password = `s3cr3t[c]|{d}^"<é> f`
		address := testenv.Redis(t, "--requirepass", password)
		do(t, &redis.Options{Addr: address, Password: password}, "RPUSH", "mail", 1, 2)
		check.reads(t, 2, "redis://:"+password+"@"+address)
	})

	t.Run("the rights that the error asks for", func(t *testing.T) {
		server := &redis.Options{Addr: testenv.Redis(t), DB: 3}
		do(t, server, "RPUSH", "mail", 1, 2)
		do(t, server, "ACL", "SETUSER", "watcher", "on", ">s3cr3t")
		url := "redis://watcher:s3cr3t@" + server.Addr + "/3"
		grantAsAdvised(t, check.refuses(t, "NOPERM", url), server)
		check.reads(t, 2, url)
	})

	t.Run("Sentinel", func(t *testing.T) {
		primary := testenv.Redis(t, "--requirepass", "s3cr3t-primary")
		do(t, &redis.Options{Addr: primary, Password: "s3cr3t-primary", DB: 1}, "RPUSH", "mail", 1, 2, 3)
		sentinel := startSentinel(t, primary)
		url := "redis://:s3cr3t-sentinel@" + sentinel + "/1?master_name=jobs&password=s3cr3t-primary"
		check.reads(t, 3, url)
		check.reads(t, 3, strings.Replace(url, sentinel, "127.0.0.1:"+unusedPort(t), 1)+"&route_randomly=true&addr="+sentinel)
		check.refuses(t, "check master_name", strings.Replace(url, "jobs", "jbos", 1))
		check.refuses(t, "check Sentinel's own user and password", strings.Replace(url, "-sentinel", "", 1))
		check.refuses(t, "the primary's are the parameters", strings.Replace(url, "-primary", "", 1))
		check.refuses(t, "add the parameter master_name", "redis://:s3cr3t-sentinel@"+sentinel)
		check.refuses(t, "not a Redis Cluster", "redis://:s3cr3t-primary@"+primary+"?cluster=true")
	})

	t.Run("Cluster", func(t *testing.T) {
		low, high := startCluster(t)
		do(t, low, "RPUSH", "b", 1)     // slot 3300
		do(t, high, "RPUSH", "a", 1, 2) // slot 15495
		check := checker{program, []string{"--source=redis-list", "--queues=a,b"}}
		check.reads(t, 3, "redis://"+low.Addr+"?cluster=true")
		check.reads(t, 3, "redis://"+low.Addr+"/0?addr="+high.Addr, "--list-processing-key={{queue}}:busy")
		check.refuses(t, "MOVED.*cluster=true", "redis://"+low.Addr)
		check.refuses(t, "use database 0", "redis://"+low.Addr+"/1")
		check.refuses(t, "must share a hash tag", "redis://"+low.Addr+"?cluster=true", "--list-processing-key={queue}:busy")

		for _, node := range []*redis.Options{low, high} {
			do(t, node, "ACL", "SETUSER", "watcher", "on", ">s3cr3t")
		}
		url := "redis://watcher:s3cr3t@" + low.Addr + "?cluster=true"
		grantAsAdvised(t, check.refuses(t, "NOPERM", url), low, high)
		check.reads(t, 3, url)
	})

	t.Run("a private authority", func(t *testing.T) {
		ours, dir := newPKI(t, net.IPv4(127, 0, 0, 1)), t.TempDir()
		writeFiles(t, dir, os.Geteuid(), map[string]string{"crt": ours.certificate, "key": ours.key})
		port := unusedPort(t)
		plain := testenv.Redis(t, "--tls-port", port, "--tls-cert-file", dir+"/crt", "--tls-key-file", dir+"/key", "--tls-auth-clients", "no")
		do(t, &redis.Options{Addr: plain}, "RPUSH", "mail", 1)
		url := "rediss://127.0.0.1:" + port
		check.reads(t, 1, url, ours.flag())
		check.refuses(t, "set SCALESIGNAL_STORE_CA", url)
		check.refuses(t, "set SCALESIGNAL_STORE_CA", url, newPKI(t).flag())
		check.refuses(t, "TLS settings", "redis://127.0.0.1:"+port)
	})
}

func do(t *testing.T, server *redis.Options, command ...any) any {
	t.Helper()
	client := redis.NewClient(server)
	defer client.Close()
	reply, err := client.Do(t.Context(), command...).Result()
	require.NoError(t, err)
	return reply
}

// grantAsAdvised gives the user "watcher" each rule in an error, but for those in brackets, which are for old servers.
func grantAsAdvised(t *testing.T, advice string, servers ...*redis.Options) {
	command := []any{"ACL", "SETUSER", "watcher"}
	for word := range strings.FieldsSeq(regexp.MustCompile(`\(.*?\)`).ReplaceAllString(advice, "")) {
		if strings.ContainsAny(word[:1], "%+-") {
			command = append(command, word)
		}
	}
	for _, server := range servers {
		do(t, server, command...)
	}
}

func unusedPort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func startSentinel(t *testing.T, primary string) (address string) {
	program, dir := testenv.Tool(t, "redis", "redis-server"), t.TempDir()
	return testenv.Serve(t, "+monitor master", func(port string) *exec.Cmd {
		writeFiles(t, dir, os.Geteuid(), map[string]string{"sentinel.conf": fmt.Sprintf(
			"requirepass s3cr3t-sentinel\nsentinel monitor jobs %s 1\nsentinel auth-pass jobs s3cr3t-primary\n", strings.Replace(primary, ":", " ", 1))})
		return exec.Command(program, dir+"/sentinel.conf", "--bind", "127.0.0.1", "--port", port, "--dir", dir, "--sentinel")
	})
}

// startCluster returns the nodes that have the lower and the higher half of the slots.
func startCluster(t *testing.T) (low, high *redis.Options) {
	node := func(first, last int) (server *redis.Options, bus string) {
		bus = unusedPort(t)
		server = &redis.Options{Addr: testenv.Redis(t, "--cluster-enabled", "yes", "--cluster-port", bus)}
		do(t, server, "CLUSTER", "ADDSLOTSRANGE", first, last)
		return server, bus
	}
	low, _ = node(0, 8191)
	high, bus := node(8192, 16383)
	host, port, _ := strings.Cut(high.Addr, ":")
	do(t, low, "CLUSTER", "MEET", host, port, bus)
	for _, server := range []*redis.Options{low, high} {
		await(t, "the cluster", func() bool { return strings.Contains(fmt.Sprint(do(t, server, "CLUSTER", "INFO")), "cluster_state:ok") })
	}
	return low, high
}
