package redissource_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
	"github.com/scalesignal/scalesignal/source/redissource"
)

const (
	group        = "workers"
	claimTimeout = time.Hour
)

type streamStore struct {
	sleeper
	client *redis.Client
	config redissource.StreamsConfig
}

func openStreams(t *testing.T, client *redis.Client, queues ...string) *streamStore {
	store := &streamStore{client: client, config: redissource.StreamsConfig{ClaimTimeout: claimTimeout}}
	for _, queue := range queues {
		require.NoError(t, client.XGroupCreateMkStream(t.Context(), queue, group, "0").Err())
		store.config.Streams = append(store.config.Streams, redissource.Stream{Key: queue, Group: group})
	}
	return store
}

func (s *streamStore) NewSource() (core.Source, error) {
	return redissource.NewStreams(s.client, s.config)
}

func (s *streamStore) Enqueue(ctx context.Context, queue string, _ time.Duration) error {
	return s.client.XAdd(ctx, &redis.XAddArgs{Stream: queue, Values: []string{"job", "1"}}).Err()
}

func (s *streamStore) Claim(ctx context.Context, queue string) (string, error) {
	lost, _, err := s.client.XAutoClaim(ctx, &redis.XAutoClaimArgs{
		Stream: queue, Group: group, Consumer: "c", MinIdle: claimTimeout, Start: "0", Count: 1,
	}).Result()
	if err != nil {
		return "", err
	}
	if len(lost) > 0 {
		return lost[0].ID, nil
	}
	read, err := s.client.XReadGroup(ctx, &redis.XReadGroupArgs{
		Streams: []string{queue, ">"}, Group: group, Consumer: "c", Count: 1, Block: -1,
	}).Result()
	if err != nil {
		return "", err
	}
	return read[0].Messages[0].ID, nil
}

func (s *streamStore) Finish(ctx context.Context, queue, id string) error {
	return s.client.XAck(ctx, queue, group, id).Err()
}

// Abandon makes the entry one that could have been taken over an hour ago.
func (s *streamStore) Abandon(ctx context.Context, queue, id string) error {
	return s.client.Do(ctx, "XCLAIM", queue, group, "dead", 0, id, "IDLE", (claimTimeout + time.Hour).Milliseconds()).Err()
}

func (s *streamStore) Purge(ctx context.Context, queue string) error {
	groups, err := s.client.XInfoGroups(ctx, queue).Result()
	if err != nil {
		return err
	}
	entries, err := s.client.XRange(ctx, queue, "("+groups[0].LastDeliveredID, "+").Result()
	for _, entry := range entries {
		err = errors.Join(err, s.client.XDel(ctx, queue, entry.ID).Err())
	}
	return err
}

func (s *streamStore) depth(t *testing.T, queue string) core.QueueDepth {
	source, err := s.NewSource()
	require.NoError(t, err)
	return depthsOf(t, source)[queue]
}

func (s *streamStore) add(t *testing.T, queue, id string) string {
	id, err := s.client.XAdd(t.Context(), &redis.XAddArgs{Stream: queue, ID: id, Values: []string{"job", "1"}}).Result()
	require.NoError(t, err)
	return id
}

func TestStreamsPassTheSuite(t *testing.T) {
	t.Parallel()
	coretest.RunSourceSuite(t, coretest.SourceLimits{NoDelay: true}, func(t *testing.T, queues []string) coretest.SourceStore {
		return openStreams(t, startRedis(t), queues...)
	})
}

// Redis's own lag is an estimate that deleting and trimming upset, so this compares with a model.
func TestStreamsCountThroughDeletesAndTrims(t *testing.T) {
	client, ctx := startRedis(t), t.Context()
	var compared int64
	for seed := range uint64(60) {
		random, queue := rand.New(rand.NewPCG(seed, 0)), fmt.Sprint("stream-", seed)
		store := openStreams(t, client, queue)
		source, err := store.NewSource()
		require.NoError(t, err)
		var last core.QueueDepth
		var finished int64 // since the last read
		var delivered, waiting, history []string
		for range 100 {
			switch step := random.IntN(20); {
			case step < 10:
				waiting = append(waiting, store.add(t, queue, "*"))
				history = append(history, "add")
			case step < 16 && len(waiting) > 0:
				id, err := store.Claim(ctx, queue)
				require.NoError(t, err)
				require.Equal(t, waiting[0], id)
				require.NoError(t, store.Finish(ctx, queue, id))
				delivered, waiting = append(delivered, id), waiting[1:]
				history = append(history, "read")
				finished++
			case step == 16 && len(waiting) > 0:
				i := random.IntN(len(waiting))
				require.NoError(t, client.XDel(ctx, queue, waiting[i]).Err())
				waiting = slices.Delete(waiting, i, i+1)
				history = append(history, fmt.Sprint("delete-waiting-", i))
			case step == 17 && len(delivered) > 0:
				i := random.IntN(len(delivered))
				require.NoError(t, client.XDel(ctx, queue, delivered[i]).Err())
				delivered = slices.Delete(delivered, i, i+1)
				history = append(history, fmt.Sprint("delete-delivered-", i))
			case step == 18:
				keep := random.IntN(len(delivered) + len(waiting) + 1)
				require.NoError(t, client.XTrimMaxLen(ctx, queue, int64(keep)).Err())
				waiting = waiting[max(len(waiting)-keep, 0):]
				delivered = delivered[len(delivered)-(keep-len(waiting)):]
				history = append(history, fmt.Sprint("trim-", keep))
			}
			require.EqualValues(t, len(waiting), store.depth(t, queue).Queued, "seed %d: %v", seed, history)

			if random.IntN(4) > 0 {
				continue
			}
			depth := depthsOf(t, source)[queue]
			if depth.EndedKnown && last.EndedKnown {
				require.Equal(t, finished, depth.Ended-last.Ended, "seed %d: %v", seed, history)
				compared += finished
			}
			last, finished = depth, 0
		}
	}
	assert.Greater(t, compared, int64(200), "the count of ended jobs is often known")
}

func TestStreamEnded(t *testing.T) {
	store, ctx := openStreams(t, startRedis(t), "emails"), t.Context()
	source, err := store.NewSource()
	require.NoError(t, err)
	work := func() string {
		store.add(t, "emails", "*")
		id, err := store.Claim(ctx, "emails")
		require.NoError(t, err)
		require.NoError(t, store.Finish(ctx, "emails", id))
		return id
	}
	for ended := range int64(10) {
		assertEnded(t, source, ended, "trimming behind the group does no harm")
		work()
		require.NoError(t, store.client.XTrimMaxLen(ctx, "emails", 3).Err())
	}
	assertEnded(t, source, 10)

	for range 100 {
		store.add(t, "emails", "*")
	}
	require.NoError(t, store.client.XTrimMaxLen(ctx, "emails", 0).Err())
	work()
	assert.False(t, depthsOf(t, source)["emails"].EndedKnown, "Redis takes the trimmed entries for read")
	work()
	assertEnded(t, source, 11)

	require.NoError(t, store.client.XDel(ctx, "emails", work()).Err())
	for range 2 {
		assert.False(t, depthsOf(t, source)["emails"].EndedKnown, "a deleted entry may never have run")
	}

	require.NoError(t, store.client.Do(ctx, "ACL", "SETUSER", "default", "-xinfo|stream").Err())
	assert.Equal(t, core.QueueDepth{Queue: "emails"}, store.depth(t, "emails"), "the depth needs no right to the counters")
}

func TestIdleEntriesStopAtMaxScan(t *testing.T) {
	store := openStreams(t, startRedis(t), "emails")
	var ids []string
	for range 5 {
		store.add(t, "emails", "*")
		id, err := store.Claim(t.Context(), "emails")
		require.NoError(t, err)
		ids = append(ids, id)
	}
	for _, id := range []string{ids[0], ids[1], ids[4]} {
		require.NoError(t, store.Abandon(t.Context(), "emails", id))
	}
	depth := store.depth(t, "emails")
	assert.Equal(t, []any{int64(3), false}, []any{depth.Queued, depth.QueuedCapped})
	store.config.MaxScan = 3
	depth = store.depth(t, "emails")
	assert.Equal(t, counts{2, 3}, counts{depth.Queued, depth.Running}, "the last entry is not visited")
	store.config.MaxScan = 2
	assert.True(t, store.depth(t, "emails").QueuedCapped)
}

func TestStreamLag(t *testing.T) {
	store := openStreams(t, startRedis(t), "emails")
	var ids []string
	for range 500 {
		ids = append(ids, store.add(t, "emails", "*"))
	}
	require.NoError(t, store.client.XGroupSetID(t.Context(), "emails", group, ids[49]).Err())
	assert.EqualValues(t, 450, store.depth(t, "emails").Queued)
	assert.False(t, store.depth(t, "emails").QueuedCapped)
	store.config.MaxScan = 333
	assert.True(t, store.depth(t, "emails").QueuedCapped)
	assert.EqualValues(t, 333, store.depth(t, "emails").Queued, "with no lag, the count stops at MaxScan")

	setRead := func(lastID string, entriesRead int) {
		require.NoError(t, store.client.Do(t.Context(), "XGROUP", "SETID", "emails", group, lastID, "ENTRIESREAD", entriesRead).Err())
	}
	setRead(ids[49], 50)
	assert.EqualValues(t, 450, store.depth(t, "emails").Queued, "with a lag, it does not")
	assert.False(t, store.depth(t, "emails").QueuedCapped)
	setRead(ids[489], 50)
	assert.EqualValues(t, 10, store.depth(t, "emails").Queued, "a short queue does not rest on the lag, here wrong")
}

func TestStreamAges(t *testing.T) {
	store := openStreams(t, startRedis(t), "old", "counter", "future", "lost", "returned")
	store.add(t, "old", fmt.Sprint(time.Now().Add(-time.Hour).UnixMilli(), "-0"))
	assertAge(t, time.Hour, store.depth(t, "old").OldestQueued)

	store.add(t, "counter", "7-1")
	store.add(t, "future", "18000000000000000000-0")
	for _, queue := range []string{"counter", "future"} {
		assert.Equal(t, core.QueueDepth{Queue: queue, Queued: 1, EndedKnown: true}, store.depth(t, queue), "an ID that is no time gives no age")
	}

	claim := func(queue string) string {
		store.add(t, queue, "*")
		id, err := store.Claim(t.Context(), queue)
		require.NoError(t, err)
		return id
	}
	require.NoError(t, store.client.Do(t.Context(), "XNACK", "returned", group, "FAIL", "IDS", 1, claim("returned")).Err())
	assert.Equal(t, core.QueueDepth{Queue: "returned", Queued: 1, EndedKnown: true}, store.depth(t, "returned"))

	require.NoError(t, store.Abandon(t.Context(), "lost", claim("lost")))
	assertAge(t, time.Hour, store.depth(t, "lost").OldestQueued)
	store.config.ClaimTimeout = 0
	assert.Equal(t, core.QueueDepth{Queue: "lost", Running: 1, EndedKnown: true}, store.depth(t, "lost"))
}

func TestMisspeltStreamOrGroupFailsTheRead(t *testing.T) {
	store := openStreams(t, startRedis(t), "emails")
	for _, stream := range []redissource.Stream{{Key: "emials", Group: group}, {Key: "emails", Group: "wrokers"}} {
		store.config.Streams = []redissource.Stream{stream}
		source, err := store.NewSource()
		require.NoError(t, err)
		_, err = source.Depth(t.Context())
		assert.ErrorContains(t, err, "XGROUP CREATE")
	}
}

func TestLargeStreamEntriesBoundTheCount(t *testing.T) {
	const entries, bytes = 600, 50_000
	store, ctx := openStreams(t, startRedis(t), "emails"), t.Context()
	var ids []string
	for range entries {
		id, err := store.client.XAdd(ctx, &redis.XAddArgs{Stream: "emails", Values: []string{"job", strings.Repeat("x", bytes)}}).Result()
		require.NoError(t, err)
		ids = append(ids, id)
	}
	deliver := func(count int64) {
		require.NoError(t, store.client.XReadGroup(ctx, &redis.XReadGroupArgs{
			Streams: []string{"emails", ">"}, Group: group, Consumer: "c", Count: count, Block: -1,
		}).Err())
	}
	deliver(10)
	assert.EqualValues(t, 590, store.depth(t, "emails").Queued)

	require.NoError(t, store.client.XDel(ctx, "emails", ids[500]).Err())
	depth := store.depth(t, "emails")
	assert.EqualValues(t, 589, depth.Queued, "the few delivered entries are counted instead")
	assert.False(t, depth.QueuedCapped)

	deliver(290)
	depth = store.depth(t, "emails")
	assert.True(t, depth.QueuedCapped)
	assert.EqualValues(t, 8_000_000/bytes, depth.Queued, "with many on both sides, the count stops at 8 MB")
}
