package command

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/testenv"
)

type exportedArgs struct{ Action string }

func (exportedArgs) Kind() string { return "send" }

// A real worker runs the jobs, psql exports them, and the command reads the export.
func TestATraceExportedFromRiverCanBeSimulated(t *testing.T) {
	url, root := testenv.Postgres(t), testenv.Root(t)
	db, err := sql.Open("pgx", url)
	require.NoError(t, err)
	defer db.Close()
	pool, err := pgxpool.New(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	driver, quiet := riverpgxv5.New(pool), slog.New(slog.DiscardHandler)
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: quiet})
	require.NoError(t, err)
	_, err = migrator.Migrate(t.Context(), rivermigrate.DirectionUp, nil)
	require.NoError(t, err)

	const jobs, length = 3, 300 * time.Millisecond
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(context.Context, *river.Job[exportedArgs]) error {
		time.Sleep(length)
		return nil
	}))
	client, err := river.NewClient(driver, &river.Config{
		Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: jobs}}, Workers: workers, Logger: quiet,
	})
	require.NoError(t, err)
	// One job was made long before it was due, one is not due yet, and no worker serves the last.
	for _, options := range append(make([]*river.InsertOpts, jobs), &river.InsertOpts{ScheduledAt: time.Now().Add(time.Hour)}, &river.InsertOpts{Queue: "unserved"}) {
		_, err := client.Insert(t.Context(), exportedArgs{Action: `a "quoted", parted; text`}, options)
		require.NoError(t, err)
	}
	_, err = db.ExecContext(t.Context(), `UPDATE river_job SET created_at = created_at - interval '30 days' WHERE id = 1`)
	require.NoError(t, err)
	require.NoError(t, client.Start(context.Background()))
	t.Cleanup(func() { assert.NoError(t, client.StopAndCancel(context.Background())) })

	var work float64
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var completed int
		require.NoError(c, db.QueryRowContext(t.Context(),
			`SELECT count(*), sum(extract(epoch FROM finalized_at - attempted_at)) FROM river_job WHERE state = 'completed'`).Scan(&completed, &work))
		assert.Equal(c, jobs, completed)
	}, patience, 20*time.Millisecond)
	require.GreaterOrEqual(t, work, jobs*length.Seconds())

	page, err := os.ReadFile(filepath.Join(root, "docs", "simulate.md"))
	require.NoError(t, err)
	documented := regexp.MustCompile("(?s)```sql\n(.*?)```").FindSubmatch(page)
	require.NotNil(t, documented)
	for query, leftOut := range map[string]int{string(documented[1]): 0, "SELECT * FROM river_job": 2} {
		export, err := exec.Command(testenv.Tool(t, "postgresql", "psql"), "--no-psqlrc", "--csv", "--command", query, url).Output()
		require.NoError(t, err)

		simulate := exec.Command("go", "run", "./cmd/scalesignal", "simulate", "--platform=ecs", "--csv=-", "--json",
			"--slots-per-instance=1", "--max-instances=1", "--less-favourable=false")
		var stderr bytes.Buffer
		simulate.Dir, simulate.Stdin, simulate.Stderr = root, bytes.NewReader(export), &stderr
		printed, err := simulate.Output()
		require.NoError(t, err, "%s\n%s", export, &stderr)
		var result struct {
			Jobs int
			Wait float64 `json:"p95_wait_seconds"`
			CSV  struct {
				Unfinished int `json:"unfinished_rows"`
			}
		}
		require.NoError(t, json.Unmarshal(printed, &result))
		assert.Equal(t, []int{jobs, leftOut}, []int{result.Jobs, result.CSV.Unfinished}, query)

		// With one slot, the last job starts when the others have run, one after another.
		var want float64
		require.NoError(t, db.QueryRowContext(t.Context(), `
			WITH job AS (SELECT id, scheduled_at, finalized_at - attempted_at AS length FROM river_job WHERE state = 'completed')
			SELECT extract(epoch FROM greatest(max(wait), '0')) FROM (
				SELECT a.scheduled_at + (SELECT sum(length) FROM job WHERE id >= a.id AND id < b.id) - b.scheduled_at AS wait FROM job a, job b
			) waits`).Scan(&want))
		assert.InDelta(t, want, result.Wait, 0.002, query)
	}
}
