// Command containerapps is a complete queue worker for Azure Container Apps. The Terraform files beside it deploy it.
//
// It needs the scaling module's environment output, and DATABASE_URL for a PostgreSQL database with
// the table in ../internal/jobs/schema.sql.
package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/examples/internal/jobs"
	"github.com/scalesignal/scalesignal/sink/azure"
	"github.com/scalesignal/scalesignal/source/sqlsource"
)

// SIGKILL follows SIGTERM after termination_grace_period_seconds, 600. What finish leaves is for
// handing jobs back (1 s) and the last push (5 s).
const finish = 590 * time.Second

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
	sink, err := azure.FromEnv(ctx)
	if err != nil {
		return err
	}
	config.Source, config.Sinks = source, []core.Sink{sink}
	sampler, err := core.New(config)
	if err != nil {
		return err
	}

	sampler.Start()
	jobs.Loop{Table: table, Worker: sampler.Worker(), Finish: finish}.Run(claiming)

	if err := sampler.Shutdown(ctx); err != nil {
		slog.Warn("the last push failed", "error", err)
	}
	return nil
}
