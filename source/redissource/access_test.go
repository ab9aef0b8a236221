package redissource_test

import (
	"crypto/rand"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/source/redissource"
)

// addUser adds a user whose password is its name.
func addUser(t *testing.T, admin *redis.Client, name, rules string) {
	args := []any{"ACL", "SETUSER", name, "on", ">" + name}
	for rule := range strings.FieldsSeq(rules) {
		args = append(args, rule)
	}
	do(t, admin, args...)
}

func dialAs(t *testing.T, admin *redis.Client, rules string) *redis.Client {
	name := rand.Text()
	addUser(t, admin, name, rules)
	client := redis.NewClient(&redis.Options{Addr: admin.Options().Addr, Username: name, Password: name, ContextTimeoutEnabled: true})
	t.Cleanup(func() { client.Close() })
	return client
}

// documentedRules returns the manual's ACL rules: those for every source, and the others by their comments.
func documentedRules(t *testing.T) (least string, more map[string]string) {
	page, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "stores", "redis.md"))
	require.NoError(t, err)
	more = map[string]string{}
	for _, line := range regexp.MustCompile(`ACL SETUSER watcher (?:on >PASSWORD )?([^#\n]*[^#\s])(?: +# (\w+))?`).FindAllStringSubmatch(string(page), -1) {
		more[line[2]] = line[1]
	}
	require.Len(t, more, 4)
	return more[""], more
}

func TestTheDocumentedRedisUserCanReadAndNotWrite(t *testing.T) {
	t.Parallel()
	admin := startRedisWithAJob(t)
	least, more := documentedRules(t)
	client, celery := dialAs(t, admin, least+" "+more["BullMQ"]), more["Celery"]
	sources := redisSources(t, client)
	_, err := sources[len(sources)-1].Depth(t.Context())
	require.ErrorContains(t, err, "give this user the rules "+celery)

	sources[len(sources)-1] = redisSources(t, dialAs(t, admin, least+" "+celery))[len(sources)-1]
	for _, source := range sources {
		assert.EqualValues(t, 1, depthsOf(t, source)["emails"].Queued)
		assert.Empty(t, doubtsOf(t, source))
	}
	assert.ErrorContains(t, client.Del(t.Context(), "list").Err(), "NOPERM")
}

func TestADeniedRedisUserIsToldTheRules(t *testing.T) {
	admin := startRedisWithAJob(t)
	least, _ := documentedRules(t)
	for _, rules := range []string{"~* +@read", "~other:* +@all", "~* +@all -@read"} {
		for _, source := range redisSources(t, dialAs(t, admin, rules)) {
			_, err := source.Depth(t.Context())
			assert.ErrorContains(t, err, "give this user the rules "+least, rules)
		}
	}
}

func TestRedisIsReadWithoutEvalRO(t *testing.T) {
	t.Parallel()
	sources := redisSources(t, startRedisWithAJob(t, "--rename-command", "EVAL_RO", ""))
	sources = append(sources, redisSources(t, dialAs(t, startRedisWithAJob(t), "~* &* +@all -eval_ro"))...)
	warm(t, sources...)
	for _, source := range sources {
		assert.EqualValues(t, 1, depthsOf(t, source)["emails"].Queued)
	}
}

// Sidekiq and Celery do not run on a cluster.
func TestRedisCluster(t *testing.T) {
	t.Parallel()
	least, more := documentedRules(t)
	var nodes []*redis.Client
	for _, slots := range [][2]int{{0, 8191}, {8192, 16383}} {
		node := startRedis(t, "--cluster-enabled", "yes", "--cluster-port", freeTCPPort(t))
		do(t, node, "CLUSTER", "ADDSLOTSRANGE", slots[0], slots[1])
		addUser(t, node, "watcher", least+" "+more["Cluster"])
		nodes = append(nodes, node)
	}
	host, port, _ := strings.Cut(nodes[1].Options().Addr, ":")
	do(t, nodes[0], "CLUSTER", "MEET", host, port, nodes[1].ConfigGet(t.Context(), "cluster-port").Val()["cluster-port"])
	require.Eventually(t, func() bool {
		return strings.Contains(nodes[0].ClusterInfo(t.Context()).Val(), "cluster_state:ok") && strings.Contains(nodes[1].ClusterInfo(t.Context()).Val(), "cluster_state:ok")
	}, patience, 50*time.Millisecond)

	dial := func(user string) *redis.ClusterClient {
		client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{nodes[0].Options().Addr}, Username: user, Password: user})
		t.Cleanup(func() { client.Close() })
		return client
	}
	admin, watcher := dial(""), dial("watcher")
	require.NotEqual(t, admin.ClusterKeySlot(t.Context(), "emails").Val()/8192, admin.ClusterKeySlot(t.Context(), "a").Val()/8192, "each node has a queue")
	loadDump(t, admin, "bullmq-6.9", "bull:emails", "bull:{emails}", "bull:reports", "bull:{a}")
	assert.Equal(t, map[string]counts{"{emails}": {9, 3}, "{a}": {}}, countsOf(t, newBullMQ(t, watcher, "{emails}", "{a}")))
	_, err := newBullMQ(t, watcher, "idle").Depth(t.Context())
	require.ErrorContains(t, err, "CROSSSLOT")

	for _, queue := range []string{"emails", "a"} {
		addAsynqTask(t, admin, queue)
	}
	source, err := redissource.NewAsynq(watcher, redissource.AsynqConfig{})
	require.NoError(t, err)
	assert.Equal(t, map[string]counts{"emails": {1, 0}, "a": {1, 0}}, countsOf(t, source))
}

func freeTCPPort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}
