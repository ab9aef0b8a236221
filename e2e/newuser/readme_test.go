package newuser

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/tf"
	"github.com/scalesignal/scalesignal/core"
)

// The job lasts until standard input ends.
const program = `package main

import (
	"context"
	"database/sql"
	"io"
	"log"
	"os"

	"github.com/scalesignal/scalesignal/core"
	_ "modernc.org/sqlite"
)

func main() {
	ctx := context.Background()
	db, err := sql.Open("sqlite", "jobs.db")
	switch {
	case err != nil:
	case os.Args[1] == "sample":
		err = sample(ctx, core.SourceFunc(depth), send)
	default:
		if _, err = db.Exec("CREATE TABLE jobs (queue, state); INSERT INTO jobs VALUES ('a', 'ready'), ('b', 'ready'), ('b', 'running')"); err == nil {
			err = work(ctx, "sqlite", "jobs.db", send)
		}
	}
	if err != nil {
		log.Fatal(err)
	}
}

func depth(context.Context) ([]core.QueueDepth, error) {
	return []core.QueueDepth{{Queue: "a", Queued: 2, Running: 1}}, nil
}

func send(context.Context) error {
	_, err := io.ReadAll(os.Stdin)
	return err
}
`

func TestTheManualWorksFromOutside(t *testing.T) {
	u := newUser(t).source(t, block(t, "README.md", "GIT_CONFIG_COUNT"))
	embedded := strings.Replace(read(t, "e2e/newuser/embed_test.go"), "package newuser", "package main", 1)
	app := u.newModule(t, map[string]string{"work.go": embedded, "main.go": program})
	u.run(t, app, block(t, "README.md", "go install")+"go mod tidy && go build -ldflags=-w -o worker .")

	t.Run("the user's settings stay", func(t *testing.T) {
		mine := "example.invalid/mine"
		assert.Equal(t, []string{"test", mine, mine + ",github.com/scalesignal", mine + ",github.com/scalesignal"},
			strings.Fields(u.run(t, app, "git config user.name && go env GOPRIVATE GONOPROXY GONOSUMDB")))
		assert.NoFileExists(t, filepath.Join(u.home, "gitconfig"))
	})
	t.Run("the library", func(t *testing.T) {
		checkWorker(t, u, app, "work")
		checkWorker(t, u, app, "sample")
	})
	t.Run("the command", func(t *testing.T) {
		assert.Contains(t, u.run(t, u.home, "scalesignal simulate --platform ecs --scenario from-zero"), "first scale-out")
	})
	t.Run("River", func(t *testing.T) { checkRiver(t, u) })
	t.Run("asynq", func(t *testing.T) { checkAsynq(t, u) })
	t.Run("the watcher", func(t *testing.T) { checkWatcher(t, u) })
	t.Run("the modules", func(t *testing.T) { checkModules(t, u) })
}

func checkWorker(t *testing.T, u user, app, snippet string) {
	u, cloud := u.onECS(t)
	worker := u.command(t, app, "./worker "+snippet)
	worker.Stderr = t.Output()
	job, err := worker.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, worker.Start())
	require.Eventually(t, func() bool { return len(cloud.Series()) > 0 }, time.Minute, 10*time.Millisecond)
	require.NoError(t, job.Close())
	require.NoError(t, worker.Wait())

	assert.Subset(t, firstMinute(cloud), map[string]float64{core.MetricQueued: 2, core.MetricRunning: 1, core.MetricSlotsLimit: 8})
	assert.Equal(t, 1.0, cloud.Count("orders", core.MetricJobsEnded, time.Time{}, time.Now()))
}

func checkModules(t *testing.T, u user) {
	var root strings.Builder
	for _, name := range []string{"ecs", "cloudrun", "containerapps"} {
		source := regexp.MustCompile(`source += "github.com/scalesignal\S+"`).FindString(read(t, "docs/"+name+".md"))
		root.WriteString("module \"" + name + "\" {\n" + source + "\n" + inputs[name] + "\n}\n")
	}
	for _, page := range []string{"start-go", "start-watcher"} {
		root.WriteString(strings.Replace(block(t, "docs/"+page+".md", `module "scaling"`), "scaling", page, 1))
	}
	module := tf.Init(t, "outside", tf.Config{Files: map[string]string{"main.tf": root.String(), "mine.tf": usersResources}, Env: u.env})
	assert.Contains(t, module.Run(t, "validate"), "Success")
}

const usersResources = `
	resource "aws_ecs_cluster" "main" { name = "main" }
	resource "aws_ecs_service" "worker" { name = "worker" }
	resource "aws_secretsmanager_secret" "store_url" {}
	resource "aws_subnet" "private" { vpc_id = "vpc-1" }
	resource "aws_security_group" "worker" {}
`

var inputs = map[string]string{
	"ecs": `fleet = "orders"
		cluster_arn = "arn:aws:ecs:eu-west-1:123456789012:cluster/main"
		service_name = "worker"`,
	"cloudrun": `fleet = "orders"
		project = "shop-1234"
		region = "us-central1"
		workload = { name = "orders" }
		service_account = "orders@shop-1234.iam.gserviceaccount.com"`,
	"containerapps": `fleet = "orders"
		resource_group_name = "shop"
		location = "westeurope"
		worker_identity = { client_id = "a", principal_id = "b" }
		scaler = { principal_id = "c", tenant_id = "d", client_id = "e", secret_name = "f" }`,
}
