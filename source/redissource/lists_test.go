package redissource_test

import (
	"context"
	"crypto/rand"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
	"github.com/scalesignal/scalesignal/source/redissource"
)

type listStore struct {
	sleeper
	client *redis.Client
	config redissource.ListsConfig
}

func (s listStore) NewSource() (core.Source, error) { return redissource.NewLists(s.client, s.config) }

func (s listStore) Enqueue(ctx context.Context, queue string, _ time.Duration) error {
	return s.client.LPush(ctx, queue, rand.Text()).Err()
}

func (s listStore) Claim(ctx context.Context, queue string) (string, error) {
	return s.client.LMove(ctx, queue, queue+":processing", "RIGHT", "LEFT").Result()
}

func (s listStore) Finish(ctx context.Context, queue, id string) error {
	return s.client.LRem(ctx, queue+":processing", 1, id).Err()
}

// Abandon does the work of the reaper that such a queue needs.
func (s listStore) Abandon(ctx context.Context, queue, id string) error {
	if err := s.Finish(ctx, queue, id); err != nil {
		return err
	}
	return s.client.RPush(ctx, queue, id).Err()
}

func (s listStore) Purge(ctx context.Context, queue string) error {
	return s.client.Del(ctx, queue).Err()
}

func TestListsPassTheSuite(t *testing.T) {
	for name, noRunning := range map[string]bool{"with a processing list": false, "without one": true} {
		t.Run(name, func(t *testing.T) {
			limits := coretest.SourceLimits{NoDelay: true, NoAge: true, NoRunning: noRunning}
			coretest.RunSourceSuite(t, limits, func(t *testing.T, queues []string) coretest.SourceStore {
				store := listStore{client: startRedis(t)}
				for _, queue := range queues {
					list := redissource.List{Key: queue}
					if !noRunning {
						list.ProcessingKey = queue + ":processing"
					}
					store.config.Lists = append(store.config.Lists, list)
				}
				return store
			})
		})
	}
}

func TestListOfTheWrongTypeFailsTheWholeRead(t *testing.T) {
	client := startRedis(t)
	source, err := redissource.NewLists(client, redissource.ListsConfig{Lists: []redissource.List{{Key: "a"}, {Queue: "B", Key: "b"}}})
	require.NoError(t, err)
	assert.Equal(t, map[string]core.QueueDepth{
		"a": {Queue: "a", RunningUnknown: true}, "B": {Queue: "B", RunningUnknown: true},
	}, depthsOf(t, source))

	require.NoError(t, client.SAdd(t.Context(), "b", "job").Err())
	depths, err := source.Depth(t.Context())
	require.ErrorContains(t, err, `queue "B": WRONGTYPE`)
	assert.Nil(t, depths)
}
