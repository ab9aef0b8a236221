// Package riverscale runs a River client as one instance of a fleet that scalesignal sizes.
//
// [Run] takes the place of river.NewClient, Start and Stop. The folder example has a whole worker.
package riverscale

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/riverqueue/river"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/middleware/internal/instance"
	"github.com/scalesignal/scalesignal/scaling/ecsprotect"
	"github.com/scalesignal/scalesignal/source/sqlsource"
)

// Config adds to River's own. Only Sink is usually needed.
type Config struct {
	// Sink is cloudwatch.Open, gcm.Open or azure.Open, so that a worker links only its own cloud's SDK.
	// Run fails if the module's environment asks for another.
	Sink func(context.Context) (core.Sink, error)
	// Protection keeps ECS from stopping a busy task. AgentURI defaults to ECS_AGENT_URI. Set Service, so that just the surplus tasks drain.
	//
	// A job starts once ECS has confirmed protection. If ECS refuses, the job is snoozed for no time, which uses
	// no attempt but puts it last in its queue. The client then gives up its queues until ECS relents. It also
	// does so to rest, and claims again only when all its jobs have ended. Periodic jobs go on meanwhile.
	Protection *ecsprotect.Config
	// MaxQueued bounds the cost of a read, as in [sqlsource.RiverConfig]. The default counts every job.
	MaxQueued int
	// Adjust may change the sampler's configuration, once the environment and River's have filled it in.
	Adjust func(*core.Config)
	// OnStart is called once, before the client claims a job. Do not start or stop either argument, or change
	// the client's queues.
	OnStart func(*core.Sampler, *river.Client[pgx.Tx])
}

// Run works jobs until SIGTERM, SIGINT or the end of ctx, and publishes what the fleet needs.
//
// It reads the variables of [core.ConfigFromEnv], but takes the queues, the slots of each, the schema and the
// rescue age from riverConfig, which it does not change. With a wait target there may be up to 50 queues.
// It reads them over one more connection, made like pool's. Without SCALESIGNAL_FLEET it only works jobs, and logs a warning.
//
// A snoozed job counts as deferred, one that returns river.JobCancel as aborted, and the rest as [core.Worker.Do] says.
//
// On the signal it stops claiming, and gives running jobs riverConfig.SoftStopTimeout to finish: by default
// 20 seconds, or 3 on Cloud Run. It then cancels them, gives them two more, and makes the last push.
func Run(ctx context.Context, pool *pgxpool.Pool, riverConfig *river.Config, config Config) error {
	if pool == nil {
		return errors.New("riverscale: the pool is nil: pass the one that River is to use")
	}
	if riverConfig == nil || len(riverConfig.Queues) == 0 {
		return errors.New("riverscale: river.Config.Queues is empty: name the queues that this worker serves")
	}
	queues, slots := map[string]int{}, 0
	for name, queue := range riverConfig.Queues {
		if queue.MaxWorkers < 1 {
			return fmt.Errorf("riverscale: MaxWorkers of queue %.100q is %d: use 1 or more", name, queue.MaxWorkers)
		}
		queues[name], slots = queue.MaxWorkers, slots+queue.MaxWorkers
	}

	own, err := oneConnectionLike(ctx, pool)
	if err != nil {
		return err
	}
	defer own.Close()
	db := stdlib.OpenDBFromPool(own)
	defer db.Close()
	source, err := sqlsource.NewRiver(db, sqlsource.RiverConfig{
		Schema: riverConfig.Schema, MaxQueued: config.MaxQueued, RescueAfter: max(riverConfig.WithDefaults().RescueStuckJobsAfter, time.Second),
	})
	if err != nil {
		return err
	}

	fleet, err := instance.New(ctx, instance.Config{
		Source: source, Queues: queues, Slots: slots, Classify: classify, Finish: max(riverConfig.SoftStopTimeout, 0),
		Sink: config.Sink, Protection: config.Protection, Adjust: config.Adjust,
	})
	if err != nil {
		return err
	}
	defer fleet.Close()
	client, err := newClient(pool, *riverConfig, countJobs(fleet))
	if err != nil {
		return err
	}
	if config.OnStart != nil {
		config.OnStart(fleet.Sampler, client.river)
	}
	return fleet.Run(ctx, client)
}

// oneConnectionLike keeps the pool's hooks, which may fetch a password or set the search path.
// The source cannot share the pool: when jobs held all of it, a full fleet could not grow.
func oneConnectionLike(ctx context.Context, pool *pgxpool.Pool) (*pgxpool.Pool, error) {
	config := pool.Config()
	config.MaxConns, config.MinConns, config.MinIdleConns = 1, 0, 0
	own, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("riverscale: making the source's connection: %w", err)
	}
	return own, nil
}
