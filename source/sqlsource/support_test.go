package sqlsource_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
)

const patience = time.Minute

// connect returns a pool whose unqualified names are in searchPath, in both its forms.
func connect(t testing.TB, url, searchPath string) (*pgxpool.Pool, *sql.DB) {
	pool, err := pgxpool.New(context.Background(), url+"&pool_max_conns=10&search_path="+searchPath)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	db := stdlib.OpenDBFromPool(pool)
	t.Cleanup(func() { db.Close() })
	return pool, db
}

// A schemaStore is tables in a schema of their own, which is on its search path.
type schemaStore struct {
	db     *sql.DB
	schema string
}

func openSchema(t testing.TB, url, tables string) schemaStore {
	schema := "s" + strings.ToLower(rand.Text())
	_, db := connect(t, url, schema)
	execute(t, db, "CREATE SCHEMA "+schema+";"+tables)
	return schemaStore{db, schema}
}

func (s schemaStore) exec(ctx context.Context, statement string, args ...any) error {
	_, err := s.db.ExecContext(ctx, statement, args...)
	return err
}

func execute(t testing.TB, db *sql.DB, statement string, args ...any) {
	t.Helper()
	_, err := db.ExecContext(t.Context(), statement, args...)
	require.NoError(t, err)
}

func depthsOf(t testing.TB, source core.Source) map[string]core.QueueDepth {
	t.Helper()
	depths, err := source.Depth(t.Context())
	require.NoError(t, err)
	byQueue := map[string]core.QueueDepth{}
	for _, depth := range depths {
		byQueue[depth.Queue] = depth
	}
	return byQueue
}

// awaitDepth waits for a good read in which the queue "emails" is as wanted.
func awaitDepth(t *testing.T, source core.Source, wanted func(core.QueueDepth) bool) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		depths, err := source.Depth(t.Context())
		require.NoError(c, err)
		assert.True(c, slices.ContainsFunc(depths, func(d core.QueueDepth) bool { return d.Queue == "emails" && wanted(d) }), "%+v", depths)
	}, patience, 20*time.Millisecond)
}

func awaitQueued(t *testing.T, source core.Source, want int64) {
	t.Helper()
	awaitDepth(t, source, func(d core.QueueDepth) bool { return d.Queued == want })
}

func awaitFailure(t *testing.T, source core.Source, cause string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := source.Depth(t.Context())
		assert.ErrorContains(c, err, cause)
	}, 20*time.Second, 20*time.Millisecond)
}

func doubtsOf(t *testing.T, source core.DoubtingSource) string {
	t.Helper()
	doubts, err := source.Doubts(t.Context())
	require.NoError(t, err)
	return strings.Join(doubts, "\n")
}

func assertEnded(t *testing.T, source core.Source, want int64, why ...any) {
	t.Helper()
	depth := depthsOf(t, source)["emails"]
	assert.True(t, depth.EndedKnown, why...)
	assert.Equal(t, want, depth.Ended, why...)
}

func paused(jobs int64) map[string]int64 { return map[string]int64{"paused": jobs} }

// assertAge checks an age that was want when the test set it up, and has grown a little since.
func assertAge(t testing.TB, want, got time.Duration) {
	t.Helper()
	assert.GreaterOrEqual(t, got, want-time.Second)
	assert.Less(t, got, want+patience)
}
