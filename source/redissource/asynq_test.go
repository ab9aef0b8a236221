package redissource_test

import (
	"crypto/rand"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// The tests that run asynq itself are in middleware/asynq, so that this module does not require it.

// addAsynqTask writes a pending task as asynq does.
func addAsynqTask(t testing.TB, client redis.UniversalClient, queue string) {
	id, prefix := rand.Text(), "asynq:{"+queue+"}:"
	do(t, client, "SADD", "asynq:queues", queue)
	do(t, client, "HSET", prefix+"t:"+id, "state", "pending", "pending_since", time.Now().UnixNano())
	do(t, client, "LPUSH", prefix+"pending", id)
}
