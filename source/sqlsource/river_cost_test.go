package sqlsource_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/source/sqlsource"
)

const plainGroupBy = `SELECT queue, state, count(*), min(scheduled_at) FROM river_job GROUP BY queue, state`

// queryRecorder learns the SQL that a source sends.
type queryRecorder struct{ last string }

func (r *queryRecorder) TraceQueryStart(ctx context.Context, _ *pgx.Conn, data pgx.TraceQueryStartData) context.Context {
	if strings.Contains(data.SQL, "river_job") {
		r.last = data.SQL
	}
	return ctx
}

func (*queryRecorder) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

func riverQuery(t testing.TB, url string, maxQueued int) string {
	config, err := pgx.ParseConfig(url)
	require.NoError(t, err)
	recorder := &queryRecorder{}
	config.Tracer = recorder
	db := stdlib.OpenDB(*config)
	defer db.Close()

	source, err := sqlsource.NewRiver(db, sqlsource.RiverConfig{MaxQueued: maxQueued})
	require.NoError(t, err)
	depthsOf(t, source)
	return strings.ReplaceAll(recorder.last, "$1", "NULL")
}

type plan struct {
	Cost float64 `json:"Total Cost"`
	Hit  int     `json:"Shared Hit Blocks"`
	Read int     `json:"Shared Read Blocks"`
}

func explain(t testing.TB, db *sql.DB, query string) plan {
	var output []byte
	require.NoError(t, db.QueryRowContext(t.Context(), "EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) "+query).Scan(&output))
	var plans []struct{ Plan plan }
	require.NoError(t, json.Unmarshal(output, &plans))
	require.Positive(t, plans[0].Plan.Cost)
	require.Positive(t, plans[0].Plan.Hit+plans[0].Plan.Read)
	return plans[0].Plan
}

// pagesRead runs a query and returns how many pages it touched, cached or not.
func pagesRead(t testing.TB, db *sql.DB, query string) int {
	plan := explain(t, db, query)
	return plan.Hit + plan.Read
}

func vacuum(t testing.TB, db *sql.DB) { execute(t, db, "VACUUM ANALYZE river_job") }

func TestRiverCost(t *testing.T) {
	const maxQueued = 1000
	url := testenv.Postgres(t)
	store := openRiver(t, url)
	exactQuery, cappedQuery := riverQuery(t, url, 0), riverQuery(t, url, maxQueued)
	type pages struct{ exact, capped, plain int }
	measure := func(with string) pages {
		vacuum(t, store.db)
		read := pages{pagesRead(t, store.db, exactQuery), pagesRead(t, store.db, cappedQuery), pagesRead(t, store.db, plainGroupBy)}
		t.Logf("pages read with %s: %+v", with, read)
		return read
	}
	// An index that grows by a level costs each descent one more page.
	const deeperIndex = 20

	store.add(t, 5000, "emails", "available", 1, time.Hour)
	store.add(t, 50, "emails", "running", 1, time.Hour)
	store.add(t, 10_000, "emails", "completed", 1, 9*time.Hour)
	small := measure("10,000 finished jobs")

	store.add(t, 190_000, "emails", "completed", 1, 8*time.Hour)
	finished := measure("200,000 finished jobs")
	assert.LessOrEqual(t, finished.exact, small.exact+deeperIndex, "finished jobs add nothing")
	assert.LessOrEqual(t, finished.capped, small.capped+deeperIndex, "finished jobs add nothing")
	assert.Greater(t, finished.plain, 5*small.plain, "the measure can see finished jobs")

	store.add(t, 100_000, "emails", "available", 1, 2*time.Hour)
	store.add(t, 50_000, "emails", "scheduled", 1, -time.Hour)
	backlog := measure("a backlog and delayed jobs")
	assert.LessOrEqual(t, backlog.capped, finished.capped+deeperIndex, "MaxQueued bounds the cost")
	assert.Greater(t, backlog.exact, 5*finished.exact, "the measure can see a backlog")

	const defaultJITAboveCost = 100_000.0
	assert.Less(t, explain(t, store.db, riverQuery(t, url, 100_000)).Cost, defaultJITAboveCost)

	depth := depthsOf(t, store.source(t, maxQueued))["emails"]
	assert.EqualValues(t, maxQueued, depth.Queued)
	assertAge(t, 2*time.Hour, depth.OldestQueued)

	// Stamps ahead of the clock stay recent however slow the test is.
	source := store.source(t, maxQueued)
	store.add(t, 100_000, "emails", "completed", 1, -time.Hour)
	recent := measure("100,000 jobs just finished")
	assert.False(t, depthsOf(t, source)["emails"].EndedKnown, "a count that stopped at its limit is unknown")
	store.add(t, 50_000, "emails", "completed", 1, -time.Hour)
	assert.LessOrEqual(t, measure("150,000 jobs just finished").capped, recent.capped*11/10, "the count of ended jobs is bounded")
	execute(t, store.db, "DELETE FROM river_job WHERE finalized_at > now()")
	assert.True(t, depthsOf(t, source)["emails"].EndedKnown)
}
