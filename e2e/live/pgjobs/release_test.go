//go:build live

package pgjobs

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/testenv"
)

// BenchmarkAgainstTheRelease has this tree and the release read in turn, and reports the ratio of their medians.
// A million jobs are queued, a thousand are due soon, and 500 workers each run one and have just finished another.
func BenchmarkAgainstTheRelease(b *testing.B) {
	release, now := testenv.Release(b), filepath.Join(b.TempDir(), "now")
	require.NoError(b, os.CopyFS(filepath.Join(release, "timereads"), os.DirFS("testdata/timereads")))
	for _, args := range [][]string{{"-C", release, "-o", "released", "./timereads"}, {"-o", now, "./testdata/timereads"}} {
		output, err := exec.Command("go", append([]string{"build"}, args...)...).CombinedOutput()
		require.NoError(b, err, "%s", output)
	}
	// Rows that ended ahead of the clock stay recent however long the benchmark takes.
	const jobs = `(VALUES (1000000, 0, interval '-1 hour', NULL::timestamptz), (1000, 1, '9 min', NULL), (500, 2, '0', NULL), (500, 3, '0', now() + '1 hour'))
		AS kind (jobs, state, delay, ended), generate_series(1, jobs) AS n`

	boss := startDatabase(b).openPgBoss(b, options{}, "emails")
	pool, err := pgxpool.New(b.Context(), boss.url)
	require.NoError(b, err)
	defer pool.Close()
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Schema: boss.schema})
	require.NoError(b, err)
	_, err = migrator.Migrate(b.Context(), rivermigrate.DirectionUp, nil)
	require.NoError(b, err)
	boss.execute(b, `INSERT INTO {schema}.river_job (queue, kind, args, max_attempts, state, scheduled_at, attempted_at, finalized_at)
		SELECT 'emails', 'send', '{}', 25, ('{available,scheduled,running,completed}'::{schema}.river_job_state[])[state + 1], now() + delay + n * interval '1 ms', now(), ended FROM `+jobs)
	boss.execute(b, `INSERT INTO {schema}.job (id, name, state, start_after, started_on, completed_on)
		SELECT uuidv7(), 'emails', ('{created,created,active,completed}'::{schema}.job_state[])[state + 1], now() + delay + n * interval '1 ms', now(), ended FROM `+jobs)
	boss.execute(b, `INSERT INTO {schema}.instance (id, host, pid, version, node_version, heartbeat_seconds, supervise, schedule, migrate, persist_queue_stats, persist_warnings, workers)
		SELECT uuidv7(), 'host', n, '12.40.0', '24', 3600, true, true, true, false, false, jsonb_build_array(jsonb_build_object('id', uuidv7(), 'queue', 'emails',
			'localConcurrency', 1, 'batchSize', 1, 'pollingIntervalSeconds', 2, 'active', 1, 'lastFetchedOn', now(), 'lastJobEndedOn', now(), 'options', '{}'::jsonb))
		FROM generate_series(1, 500) AS n`)
	graphile := boss.openGraphile(b)
	graphile.must(b, "add", "emails", "slow", nil)
	graphile.execute(b, `INSERT INTO {schema}._private_jobs (task_id, run_at, locked_at, locked_by)
		SELECT id, now() + delay, CASE state WHEN 2 THEN now() END, CASE state WHEN 2 THEN n END FROM {schema}._private_tasks, `+jobs+` WHERE ended IS NULL`)
	boss.execute(b, "VACUUM ANALYZE")

	for library, limits := range map[string][]string{"river": {"0", "10000"}, "pg-boss": {"0", "10000"}, "graphile": {"0"}} {
		for _, maxQueued := range limits {
			b.Run(library+"/MaxQueued="+maxQueued, func(b *testing.B) {
				args := []string{library, boss.url, boss.schema, maxQueued}
				if library == "graphile" {
					args[2] = graphile.schema
				}
				readNow, readReleased := startTimer(b, now, args), startTimer(b, filepath.Join(release, "released"), args)
				var nows, releases []time.Duration
				for b.Loop() {
					nows, releases = append(nows, readNow()), append(releases, readReleased())
				}
				b.ReportMetric(median(nows).Seconds()*1e3, "ms/read")
				b.ReportMetric(float64(median(nows))/float64(median(releases)), "of-release")
			})
		}
	}
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func startTimer(b *testing.B, program string, args []string) (read func() time.Duration) {
	cmd := exec.Command(program, args...)
	cmd.Stderr = os.Stderr
	input, err := cmd.StdinPipe()
	require.NoError(b, err)
	output, err := cmd.StdoutPipe()
	require.NoError(b, err)
	require.NoError(b, cmd.Start())
	b.Cleanup(func() { _, _ = input.Close(), cmd.Wait() })
	return func() (took time.Duration) {
		fmt.Fprintln(input)
		_, err := fmt.Fscan(output, &took)
		require.NoError(b, err)
		return took
	}
}
