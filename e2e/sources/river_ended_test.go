package sources

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/riverqueue/river"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/source/sqlsource"
)

func TestRiverEnded(t *testing.T) {
	store := openRiver(t, testenv.Postgres(t), sqlsource.RiverConfig{})
	execute(t, store.db, `INSERT INTO river_queue (name, updated_at) VALUES ('emails', now())`)
	store.add(t, 100, "emails", "completed", 1, time.Hour)
	source := store.source(t, 0)
	assertEnded(t, source, 0, "history is not read")

	store.add(t, 3, "emails", "completed", 1, 0)
	assertEnded(t, source, 3)
	store.add(t, 2, "emails", "completed", 1, 5*time.Second)
	assertEnded(t, source, 5, "a batch that was stamped before the last read, and committed after it")
	store.add(t, 1, "emails", "completed", 1, -time.Minute)
	assertEnded(t, source, 6, "a worker whose clock is ahead")

	// These leave the overlap of two reads while the test looks on.
	store.add(t, 4, "emails", "completed", 1, 8*time.Second)
	for until := time.Now().Add(2500 * time.Millisecond); time.Now().Before(until); time.Sleep(100 * time.Millisecond) {
		assertEnded(t, source, 10, "no job counts twice")
	}

	execute(t, store.db, "DELETE FROM river_job")
	assertEnded(t, source, 10, "the cleaner takes nothing away")
	store.add(t, 1, "emails", "completed", 1, 0)
	assertEnded(t, source, 11)

	for range 3 {
		require.NoError(t, store.Enqueue(t.Context(), "emails", 0))
	}
	discarded, err := store.Claim(t.Context(), "emails")
	require.NoError(t, err)
	retried, err := store.Claim(t.Context(), "emails")
	require.NoError(t, err)
	require.NoError(t, store.Abandon(t.Context(), "emails", retried))
	require.NoError(t, store.update(t.Context(), `SET state = 'discarded', finalized_at = now() WHERE id = $1`, discarded))
	require.NoError(t, store.update(t.Context(), `SET state = 'cancelled', finalized_at = now() WHERE finalized_at IS NULL`))
	assertEnded(t, source, 12, "a job that is cancelled as it waits ends no attempt")
}

func TestRiverEndedWithRealWorkersAndASharedSource(t *testing.T) {
	const jobs, samplers = 500, 3
	store := openRiver(t, testenv.Postgres(t), sqlsource.RiverConfig{})
	store.add(t, jobs, "emails", "available", 1, time.Minute)
	source := store.source(t, 0)
	assertEnded(t, source, 0)

	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(context.Context, *river.Job[riverArgs]) error { return nil }))
	client, err := river.NewClient(store.driver, &river.Config{
		Logger: quiet, Workers: workers, Queues: map[string]river.QueueConfig{"emails": {MaxWorkers: 50}},
	})
	require.NoError(t, err)
	require.NoError(t, client.Start(t.Context()))
	defer func() { assert.NoError(t, client.Stop(context.Background())) }()

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var readers sync.WaitGroup
	for range samplers {
		readers.Go(func() {
			for ended := int64(0); ended < jobs; time.Sleep(10 * time.Millisecond) {
				depths, err := source.Depth(ctx)
				if !assert.Len(t, depths, 1, err) || !assert.EqualValues(t, jobs, depths[0].Queued+depths[0].Running+depths[0].Ended) {
					return
				}
				ended = depths[0].Ended
			}
		})
	}
	readers.Wait()
	assertEnded(t, source, jobs)
}
