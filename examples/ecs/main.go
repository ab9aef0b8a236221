// Command ecs is a complete queue worker for Amazon ECS. The Terraform files beside it deploy it.
//
// It needs the scaling module's environment output, and DATABASE_URL for a PostgreSQL database with
// the table in ../internal/jobs/schema.sql.
package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/examples/internal/jobs"
	"github.com/scalesignal/scalesignal/scaling/ecsprotect"
	"github.com/scalesignal/scalesignal/scaling/ecsprotect/ecsapi"
	"github.com/scalesignal/scalesignal/sink/cloudwatch"
	"github.com/scalesignal/scalesignal/source/sqlsource"
)

// SIGKILL follows SIGTERM after the task definition's stopTimeout, 120 seconds. What finish leaves
// is for handing jobs back (1 s), giving up protection (two calls of 3 s) and the last push (5 s).
const finish = 100 * time.Second

func main() {
	if err := run(context.Background()); err != nil {
		slog.Error("cannot start the worker", "error", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	// Only claiming stops at the signal. The sink and the last push keep ctx.
	claiming, stop := signal.NotifyContext(ctx, syscall.SIGTERM, os.Interrupt)
	defer stop()

	config, err := core.ConfigFromEnv()
	if err != nil {
		return err
	}
	table, err := jobs.Open(os.Getenv("DATABASE_URL"), config.Queues)
	if err != nil {
		return err
	}
	defer table.Close()
	source, err := sqlsource.New(table.SourceDB, sqlsource.Config{Query: jobs.DepthQuery})
	if err != nil {
		return err
	}
	sink, err := cloudwatch.FromEnv(ctx)
	if err != nil {
		return err
	}
	config.Source, config.Sinks = source, []core.Sink{sink}
	sampler, err := core.New(config)
	if err != nil {
		return err
	}
	protector, err := ecsprotect.New(sampler, ecsprotect.Config{
		AgentURI: os.Getenv("ECS_AGENT_URI"), Service: ecsapi.New(ecsapi.Config{}), HasWork: table.HasWork,
	})
	if err != nil {
		return err
	}

	sampler.Start()
	var protecting sync.WaitGroup
	protecting.Go(func() { protector.Run(claiming) })
	jobs.Loop{Table: table, Worker: sampler.Worker(), Gate: protector.Enter, Finish: finish}.Run(claiming)
	protecting.Wait()

	if err := sampler.Shutdown(ctx); err != nil {
		slog.Warn("the last push failed", "error", err)
	}
	return nil
}
