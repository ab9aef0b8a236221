// Command worker is a River worker with the sampler embedded, whose jobs sleep.
// It takes the variables of the ECS module, DATABASE_URL, and a fake CloudWatch's address as CLOUDWATCH_URL.
package main

import (
	"context"
	"database/sql"
	"errors"
	"log"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"

	"github.com/scalesignal/scalesignal/cmd/e2e/loop"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/sink/cloudwatch"
	"github.com/scalesignal/scalesignal/source/sqlsource"
)

// grace is ECS's default time from SIGTERM to SIGKILL.
const grace = 30 * time.Second

func main() {
	if err := run(os.Getenv("DATABASE_URL"), os.Getenv("CLOUDWATCH_URL")); err != nil {
		log.Fatal(err)
	}
}

func run(databaseURL, cloudURL string) error {
	ctx := context.Background()
	terminated, stop := signal.NotifyContext(ctx, syscall.SIGTERM)
	defer stop()

	config, err := core.ConfigFromEnv()
	if err != nil {
		return err
	}
	config.Logger = slog.With("instance", config.Instance)
	pool, err := pgxpool.New(ctx, databaseURL)
	if err != nil {
		return err
	}
	defer pool.Close()
	sampler, err := newSampler(config, stdlib.OpenDBFromPool(pool), cloudURL)
	if err != nil {
		return err
	}

	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(sleep))
	client, err := river.NewClient(riverpgxv5.New(pool), &river.Config{
		Queues:     map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: config.Slots}},
		Middleware: []rivertype.Middleware{countJobs(sampler.Worker())},
		Workers:    workers,
	})
	if err != nil {
		return err
	}
	sampler.Start()
	if err := client.Start(ctx); err != nil {
		return err
	}

	<-terminated.Done()
	sampler.Worker().SetDraining(true)
	draining, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	if err = client.Stop(draining); err != nil {
		err = client.StopAndCancel(ctx)
	}
	return errors.Join(err, sampler.Shutdown(ctx))
}

func newSampler(config core.Config, db *sql.DB, cloudURL string) (*core.Sampler, error) {
	source, err := sqlsource.NewRiver(db, sqlsource.RiverConfig{})
	if err != nil {
		return nil, err
	}
	sink, err := cloudwatch.New(aws.Config{
		Region: "us-east-1", BaseEndpoint: &cloudURL,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: "fake", SecretAccessKey: "fake"}, nil
		}),
	}, cloudwatch.Config{})
	if err != nil {
		return nil, err
	}
	config.Source, config.Sinks = source, []core.Sink{sink}
	return core.New(config)
}

func countJobs(worker *core.Worker) river.WorkerMiddlewareFunc {
	return func(ctx context.Context, row *rivertype.JobRow, next func(context.Context) error) error {
		return worker.Track(ctx, core.Job{Kind: row.Kind, Queue: row.Queue}, next)
	}
}

func sleep(ctx context.Context, job *river.Job[loop.Sleep]) error {
	select {
	case <-time.After(job.Args.For):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
