package loop

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy"
	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/sink/cloudwatch/cloudwatchtest"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

const (
	// warmUp is how long a sampler must live before it may shrink a fleet. The simulator allows the same.
	warmUp = 5 * time.Minute
	// longestSpan ends a run whose fleet does not come back.
	longestSpan = 12 * time.Minute
)

// runReal measures from the burst until its jobs are done and the fleet is back at its minimum, which is the span.
func runReal(t *testing.T, worker string, tr trace, repeat int) (r result, span time.Duration) {
	databaseURL := testenv.Postgres(t)
	store := openStore(t, databaseURL)
	f := startFleet(t, worker, fmt.Sprint(tr.name, repeat), databaseURL)

	// The simulator's burst also comes on the minute, which is when samplers send. Repeats come a minute
	// apart, so that they do not all enqueue at once.
	burst := time.Now().Add(warmUp + time.Duration(1+repeat)*time.Minute).Truncate(time.Minute)
	time.Sleep(time.Until(burst))
	store.insert(t, tr.jobs)

	for now := burst.Add(rand.N(evaluation)); ; now = now.Add(evaluation) {
		time.Sleep(time.Until(now))
		f.evaluate(now)
		if f.fleet.size() == minInstances && store.completed(t) == len(tr.jobs) {
			break
		}
		require.Less(t, now.Sub(burst), longestSpan, "jobs are left, or the fleet has not shrunk from %d", f.fleet.size())
	}
	f.fleet.stop()
	span = time.Since(burst)
	r.MeanWait, r.P95Wait = store.waits(t)
	r.InstanceMinutes, r.Peak = f.fleet.minutesSince(burst), float64(f.fleet.peak)
	return r, span
}

// startFleet starts the smallest fleet, set up as the ECS module would.
func startFleet(t *testing.T, worker, name, databaseURL string) *follower {
	cloud := cloudwatchtest.NewServer(sinktest.Config{IngestionDelay: ingestion})
	t.Cleanup(cloud.Close)

	inputs := moduleInputs()
	inputs["fleet"] = name
	module, err := policy.ForECS(inputs)
	require.NoError(t, err)
	sizing, err := policy.SizingEnvironment("ecs", inputs)
	require.NoError(t, err)

	f := &fleet{t: t, name: name, program: worker, environment: []string{
		"DATABASE_URL=" + databaseURL, "CLOUDWATCH_URL=" + cloud.URL(), "SCALESIGNAL_FLEET=" + name, fmt.Sprint("SCALESIGNAL_SLOTS=", slots),
	}}
	for variable, value := range sizing {
		f.environment = append(f.environment, variable+"="+value)
	}
	t.Cleanup(f.stop)
	f.resize(minInstances, 0)
	return &follower{cloud: cloud, module: module, fleet: f, acted: map[int]time.Time{}}
}

// A store is River's tables.
type store struct{ *pgxpool.Pool }

func openStore(t *testing.T, url string) store {
	pool, err := pgxpool.New(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	_, err = migrator.Migrate(t.Context(), rivermigrate.DirectionUp, nil)
	require.NoError(t, err)
	return store{pool}
}

func (s store) insert(t *testing.T, jobs []time.Duration) {
	client, err := river.NewClient(riverpgxv5.New(s.Pool), &river.Config{})
	require.NoError(t, err)
	params := make([]river.InsertManyParams, len(jobs))
	for i, length := range jobs {
		params[i].Args = Sleep{For: length}
	}
	_, err = client.InsertMany(t.Context(), params)
	require.NoError(t, err)
}

func (s store) completed(t *testing.T) (jobs int) {
	require.NoError(t, s.QueryRow(t.Context(), `SELECT count(*) FROM river_job WHERE state = 'completed'`).Scan(&jobs))
	return jobs
}

// waits are in seconds. That of a job which was interrupted lasts until its last attempt.
func (s store) waits(t *testing.T) (mean, p95 float64) {
	require.NoError(t, s.QueryRow(t.Context(), `
		SELECT avg(wait), percentile_disc(0.95) WITHIN GROUP (ORDER BY wait)
		FROM (SELECT extract(epoch FROM attempted_at - created_at)::float8 AS wait FROM river_job) AS jobs`).Scan(&mean, &p95))
	return mean, p95
}
