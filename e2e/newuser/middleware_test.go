package newuser

import (
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/internal/testenv"
)

const rootModule = "github.com/scalesignal/scalesignal"

// buildExample gets only the middleware, which must bring a root module of the same commit.
func buildExample(t *testing.T, u user, library string) (app string) {
	folder := "middleware/" + library
	app = u.newModule(t, map[string]string{"main.go": read(t, folder+"/example/main.go")})
	u.run(t, app, block(t, "docs/start-go.md", "go get "+rootModule+"/"+folder)+"go mod tidy && go build -ldflags=-w -o worker .")

	linked := u.run(t, app, "go version -m worker")
	version := regexp.MustCompile(folder + `\t(v\S+)`).FindStringSubmatch(linked)
	require.NotNil(t, version, linked)
	assert.Contains(t, linked, rootModule+"\t"+version[1])
	assert.NotRegexp(t, `Azure|cloud\.google\.com`, linked)
	return app
}

// terminateDuringAJob requires the worker to finish the one job that is queued, to publish that, and to exit cleanly.
func terminateDuringAJob(t *testing.T, u user, app string, state func() string) {
	u, cloud := u.onECS(t)
	worker := u.command(t, app, "exec ./worker")
	log, err := os.Create(filepath.Join(app, "log"))
	require.NoError(t, err)
	defer log.Close()
	worker.Stderr = log
	require.NoError(t, worker.Start())
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		logged, _ := os.ReadFile(log.Name())
		assert.Contains(c, string(logged), "sleeping")
		assert.NotEmpty(c, cloud.Series())
	}, time.Minute, 10*time.Millisecond)
	require.NoError(t, worker.Process.Signal(syscall.SIGTERM))
	require.NoError(t, worker.Wait())

	assert.Equal(t, "completed", state())
	assert.Subset(t, firstMinute(cloud), map[string]float64{core.MetricStoreReadable: 1, core.MetricSlotsLimit: 8})
	assert.Equal(t, 1.0, cloud.Count("orders", core.MetricJobsEnded, time.Time{}, time.Now()))
}

func checkRiver(t *testing.T, u user) {
	app, url := buildExample(t, u, "river"), testenv.Postgres(t)
	pool, err := pgxpool.New(t.Context(), url)
	require.NoError(t, err)
	defer pool.Close()
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	_, err = migrator.Migrate(t.Context(), rivermigrate.DirectionUp, nil)
	require.NoError(t, err)
	_, err = pool.Exec(t.Context(), `INSERT INTO river_job (kind, args, max_attempts) VALUES ('sleep', '{"seconds": 3}', 3)`)
	require.NoError(t, err)

	checking, _ := u.with("SCALESIGNAL_STORE_URL=" + url).onECS(t)
	assert.Regexp(t, `(?s)cluster.jobs.queued +1\n.*Sent to CloudWatch`, checking.run(t, app, block(t, "docs/start-go.md", "scalesignal check")))

	terminateDuringAJob(t, u.with("DATABASE_URL="+url), app, func() (state string) {
		assert.NoError(t, pool.QueryRow(t.Context(), `SELECT state::text FROM river_job`).Scan(&state))
		return state
	})
}

func checkAsynq(t *testing.T, u user) {
	app, redis := buildExample(t, u, "asynq"), asynq.RedisClientOpt{Addr: testenv.Redis(t)}
	client, inspector := asynq.NewClient(redis), asynq.NewInspector(redis)
	defer client.Close()
	defer inspector.Close()
	task, err := client.Enqueue(asynq.NewTask("sleep", []byte("3s")), asynq.Retention(time.Hour))
	require.NoError(t, err)

	terminateDuringAJob(t, u.with("REDIS_URL=redis://"+redis.Addr), app, func() string {
		info, err := inspector.GetTaskInfo(task.Queue, task.ID)
		if err != nil {
			return err.Error()
		}
		return info.State.String()
	})
}
