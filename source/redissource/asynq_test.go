package redissource_test

import (
	"crypto/rand"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/source/redissource"
)

// The tests that run asynq itself are in middleware/asynq, so that this module does not require it.

// asynqServer is the record of a server with ten slots for the queue "emails".
const asynqServer = "\x20\x0a\x2a\x0a\x0a\x06emails\x10\x01\x3a\x06active"

// addAsynqTask writes a pending task as asynq does.
func addAsynqTask(t testing.TB, client redis.UniversalClient, queue string) {
	id, prefix := rand.Text(), "asynq:{"+queue+"}:"
	do(t, client, "SADD", "asynq:queues", queue)
	do(t, client, "HSET", prefix+"t:"+id, "state", "pending", "pending_since", time.Now().UnixNano())
	do(t, client, "LPUSH", prefix+"pending", id)
}

func TestAsynqTasksWhoseLeaseHasExpiredAreQueued(t *testing.T) {
	client := startRedis(t)
	addAsynqTask(t, client, "emails")
	do(t, client, "LPUSH", "asynq:{emails}:active", "held", "lost")
	do(t, client, "ZADD", "asynq:{emails}:lease", time.Now().Add(time.Hour).Unix(), "held", time.Now().Add(-time.Hour).Unix(), "lost")
	source, err := redissource.NewAsynq(client, redissource.AsynqConfig{})
	require.NoError(t, err)
	assert.Equal(t, map[string]counts{"emails": {2, 1}}, countsOf(t, source))
}

func TestAsynqServersThatCannotBeReadAreUnknown(t *testing.T) {
	client := startRedis(t)
	addAsynqTask(t, client, "emails")
	do(t, client, "ZADD", "asynq:{emails}:scheduled", time.Now().Add(time.Minute).Unix(), "soon")
	do(t, client, "ZADD", "asynq:servers", time.Now().Add(time.Hour).Unix(), "asynq:servers:{a}", 1, "asynq:servers:{dead}")
	read := func(client *redis.Client) (core.QueueDepth, string) {
		source, err := redissource.NewAsynq(client, redissource.AsynqConfig{Queues: []string{"emails"}})
		require.NoError(t, err)
		return depthsOf(t, source)["emails"], doubtsOf(t, source)
	}
	do(t, client, "MSET", "asynq:servers:{a}", asynqServer, "asynq:servers:{dead}", asynqServer)
	depth, _ := read(client)
	assert.Equal(t, [3]int64{1, 10, 1}, [3]int64{depth.Workers, depth.Slots, depth.Due[0].Jobs})

	depth, doubts := read(dialAs(t, client, "~asynq:{* +@all"))
	assert.False(t, depth.WorkersKnown)
	assert.Contains(t, doubts, "Let this user read the keys asynq:servers*")
	for _, malformed := range []string{"", asynqServer[:7], "not a message", asynqServer[:14] + "\x3a\x05novel"} {
		do(t, client, "SET", "asynq:servers:{a}", malformed)
		depth, _ := read(client)
		assert.False(t, depth.WorkersKnown, "%q", malformed)
		assert.EqualValues(t, 1, depth.Queued)
	}
}
