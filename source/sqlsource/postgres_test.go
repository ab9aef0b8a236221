package sqlsource_test

import (
	"database/sql"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/source/sqlsource"
)

func openSQL(t *testing.T, url string) *sql.DB {
	db, err := sql.Open("pgx", url)
	require.NoError(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { db.Close() })
	return db
}

// sqlSources returns one source of each kind for River's table.
func sqlSources(t *testing.T, db *sql.DB) []*sqlsource.Source {
	river, err := sqlsource.NewRiver(db, sqlsource.RiverConfig{})
	require.NoError(t, err)
	query, err := sqlsource.New(db, sqlsource.Config{Query: `SELECT 'emails' AS queue, count(*) AS queued FROM river_job`})
	require.NoError(t, err)
	return []*sqlsource.Source{river, query}
}

// addReader makes a user with SELECT and nothing else.
func addReader(t *testing.T, db *sql.DB) {
	execute(t, db, `CREATE USER reader PASSWORD 'reader'; GRANT SELECT ON river_job, river_queue, river_leader TO reader`)
}

func asReader(url string) string {
	_, server, _ := strings.Cut(url, "@")
	return "postgres://reader:reader@" + server
}

func TestPostgresStandby(t *testing.T) {
	primaryURL, standbyURL := testenv.PostgresWithStandby(t)
	primary, standby := openRiver(t, primaryURL), openSQL(t, standbyURL)
	addReader(t, primary.db)
	sources := sqlSources(t, openSQL(t, asReader(standbyURL)))
	var jobs int64
	enqueue := func() {
		primary.add(t, 1, "emails", "available", 1, time.Hour)
		jobs++
	}
	set := func(setting string) {
		execute(t, standby, "ALTER SYSTEM "+setting)
		execute(t, standby, "SELECT pg_reload_conf()")
	}
	expectJobs := func() {
		t.Helper()
		for _, source := range sources {
			awaitQueued(t, source, jobs)
		}
	}
	expectFailure := func(cause string) {
		t.Helper()
		for _, source := range sources {
			awaitFailure(t, source, cause)
		}
	}
	enqueue()
	expectJobs()
	assert.Empty(t, doubtsOf(t, sources[0]), "SELECT is all that it takes")

	execute(t, standby, "SELECT pg_wal_replay_pause()")
	enqueue()
	expectFailure("replay is paused or over 30 seconds behind")
	execute(t, standby, "SELECT pg_wal_replay_resume()")
	expectJobs()

	// This moves the reader's clock on, so that the last commit is old, as on an idle primary.
	execute(t, primary.db, `CREATE FUNCTION public.now() RETURNS timestamptz RETURN pg_catalog.now() + interval '10 minutes'`)
	enqueue()
	expectJobs()
	sources = sqlSources(t, openSQL(t, asReader(standbyURL)+"&search_path=public,pg_catalog"))
	for range 20 {
		enqueue()
		for _, source := range sources {
			depthsOf(t, source) // a healthy standby never fails, even just as a lull ends
		}
	}
	expectJobs()

	set("SET recovery_min_apply_delay = '1h'")
	require.Eventually(t, func() bool { // the setting takes hold at some later commit
		enqueue()
		_, err := sources[0].Depth(t.Context())
		return err != nil
	}, patience, 20*time.Millisecond)
	expectFailure("replay is paused or over 30 seconds behind")
	set("RESET recovery_min_apply_delay")
	expectJobs()

	var link string
	require.NoError(t, standby.QueryRow("SELECT quote_literal(current_setting('primary_conninfo'))").Scan(&link))
	set("SET primary_conninfo = ''")
	expectFailure("not streaming from its primary")
	set("SET primary_conninfo = " + link)
	expectJobs()

	for _, right := range []string{"FUNCTION pg_last_wal_receive_lsn", "pg_stat_wal_receiver", "FUNCTION pg_is_in_recovery"} {
		execute(t, primary.db, "REVOKE ALL ON "+right+" FROM PUBLIC")
		enqueue()
		expectJobs()
		assert.Contains(t, doubtsOf(t, sources[1]), strings.TrimPrefix(right, "FUNCTION "))
	}
}

func TestRowSecurityFailsTheReadUnlessItHidesNothing(t *testing.T) {
	url := testenv.Postgres(t)
	store := openRiver(t, url)
	store.add(t, 3, "emails", "available", 1, time.Hour)
	addReader(t, store.db)
	db := openSQL(t, asReader(url))
	sources := sqlSources(t, db)

	for _, step := range []struct {
		statement string
		hides     bool
	}{
		{`ALTER TABLE river_job ENABLE ROW LEVEL SECURITY`, true},
		{`CREATE POLICY tenant ON river_job USING (queue = 'other')`, true},
		{`CREATE POLICY others ON river_job TO pg_monitor USING (true)`, true},
		{`CREATE POLICY deletes ON river_job FOR DELETE USING (true)`, true},
		{`CREATE POLICY everything ON river_job FOR SELECT TO reader USING (true)`, false},
		{`CREATE TABLE unrelated (); ALTER TABLE unrelated ENABLE ROW LEVEL SECURITY`, false},
		{`CREATE POLICY narrow ON river_job AS RESTRICTIVE USING (priority = 2)`, true},
		{`ALTER USER reader BYPASSRLS`, false},
	} {
		execute(t, store.db, step.statement)
		for _, source := range sources {
			if step.hides {
				_, err := source.Depth(t.Context())
				require.ErrorContains(t, err, "row-level security on river_job may hide jobs", step.statement)
			} else {
				assert.EqualValues(t, 3, depthsOf(t, source)["emails"].Queued, step.statement)
			}
		}
	}

	var setting string
	require.NoError(t, db.QueryRow("SHOW row_security").Scan(&setting))
	assert.Equal(t, "on", setting, "the connection is left as it was, for a pooler's next client")
}

func TestATableRewriteHidesNoJob(t *testing.T) {
	url := testenv.Postgres(t)
	store := openRiver(t, url)
	store.add(t, 3, "emails", "available", 1, time.Hour)
	for _, mode := range []string{"cache_statement", "exec", "simple_protocol"} {
		for _, source := range sqlSources(t, openSQL(t, url+"&default_transaction_isolation=serializable&default_query_exec_mode="+mode)) {
			depthsOf(t, source)
			rewrite, err := store.db.Begin()
			require.NoError(t, err)
			_, err = rewrite.Exec(`ALTER TABLE river_job ADD COLUMN extra float8 DEFAULT random(); ALTER TABLE river_job DROP COLUMN extra`)
			require.NoError(t, err)

			queued := make(chan []core.QueueDepth, 1)
			go func() {
				depths, err := source.Depth(t.Context())
				assert.NoError(t, err)
				queued <- depths
			}()
			require.Eventually(t, func() (waits bool) {
				return store.db.QueryRow(`SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)`).Scan(&waits) == nil && waits
			}, patience, 10*time.Millisecond)
			require.NoError(t, rewrite.Commit())
			depths := <-queued
			require.Len(t, depths, 1, mode)
			assert.EqualValues(t, 3, depths[0].Queued, mode)
		}
	}
}

func TestAFullPoolIsNamed(t *testing.T) {
	url := testenv.Postgres(t)
	openRiver(t, url)
	pool, _ := connect(t, url, "public")
	for range pool.Config().MaxConns {
		job, err := pool.Acquire(t.Context())
		require.NoError(t, err)
		t.Cleanup(job.Release)
	}
	for _, source := range sqlSources(t, stdlib.OpenDBFromPool(pool)) {
		sampler, err := core.New(core.Config{Fleet: "mailers", Watcher: true, Source: source, ReadTimeout: 2 * time.Second, Logger: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		require.ErrorContains(t, sampler.Sample(t.Context()).ReadErr, "give the source a connection of its own")
		require.NoError(t, sampler.Shutdown(t.Context()))
	}
}
