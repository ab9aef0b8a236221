// Package asynqscale runs an asynq server as one instance of a fleet that scalesignal sizes.
//
// [Run] takes the place of asynq.NewServer and Server.Run. The folder example has a whole worker.
package asynqscale

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/middleware/internal/instance"
	"github.com/scalesignal/scalesignal/scaling/ecsprotect"
	"github.com/scalesignal/scalesignal/source/redissource"
)

// Config adds to asynq's own. Only Sink is usually needed.
type Config struct {
	// Sink is cloudwatch.Open, gcm.Open or azure.Open, so that a worker links only its own cloud's SDK.
	// Run fails if the module's environment asks for another.
	Sink func(context.Context) (core.Sink, error)
	// Protection keeps ECS from stopping a busy worker. AgentURI defaults to ECS_AGENT_URI. Set Service, so that just the surplus tasks drain.
	//
	// A handler starts once ECS has confirmed protection. If ECS refuses, the task goes back to the head of its
	// queue, which uses no retry, and the server stops until ECS relents. It also stops to rest, and claims
	// again only when all its tasks have ended. A task is also handed back if the wait took a hundredth of its
	// timeout, and one whose timeout is at most 10 seconds does not wait.
	Protection *ecsprotect.Config
	// Adjust may change the sampler's configuration, once the environment and asynq's have filled it in.
	Adjust func(*core.Config)
	// OnStart is called once, before the server claims a task. Do not start or shut down the sampler.
	OnStart func(*core.Sampler)
}

// Run works tasks until SIGTERM, SIGINT or the end of ctx, and publishes what the fleet needs.
//
// It reads the variables of [core.ConfigFromEnv], but takes the queues and the slots, which they share, from
// asynqConfig. It reads the queues with a client of its own. Without SCALESIGNAL_FLEET it only works tasks,
// and logs a warning.
//
// SkipRetry and RevokeTask count as aborted, an error that asynqConfig.IsFailure excuses as deferred, and the
// rest as [core.Worker.Do] says.
//
// On the signal it stops claiming, and gives running tasks asynqConfig.ShutdownTimeout to finish: by default
// 20 seconds, or 3 on Cloud Run. It then hands them back, and makes the last push.
func Run(ctx context.Context, connection asynq.RedisConnOpt, asynqConfig asynq.Config, handler asynq.Handler, config Config) error {
	if connection == nil || handler == nil {
		return errors.New("asynqscale: the connection or the handler is nil: pass those that asynq.NewServer and Server.Run would get")
	}
	client, ok := connection.MakeRedisClient().(redis.UniversalClient)
	if !ok {
		return fmt.Errorf("asynqscale: %T makes no go-redis client: use one of asynq's own options, such as RedisClientOpt", connection)
	}
	defer client.Close()
	queues := servedQueues(asynqConfig)
	source, err := redissource.NewAsynq(client, redissource.AsynqConfig{Queues: slices.Sorted(maps.Keys(queues))})
	if err != nil {
		return err
	}
	if asynqConfig.Concurrency < 1 {
		asynqConfig.Concurrency = runtime.NumCPU() // as asynq does
	}

	fleet, err := instance.New(ctx, instance.Config{
		Source: source, Queues: queues, Slots: asynqConfig.Concurrency, Classify: classifier(asynqConfig.IsFailure), Finish: asynqConfig.ShutdownTimeout,
		Sink: config.Sink, Protection: config.Protection, Adjust: config.Adjust,
	})
	if err != nil {
		return err
	}
	defer fleet.Close()
	if config.OnStart != nil {
		config.OnStart(fleet.Sampler)
	}
	return fleet.Run(ctx, &server{connection: connection, config: asynqConfig, handler: countTasks(fleet, handler)})
}

// servedQueues leaves out those that asynq ignores. None has slots of its own: a queue's number is only its priority.
func servedQueues(config asynq.Config) map[string]int {
	queues := map[string]int{}
	for name, priority := range config.Queues {
		if priority > 0 && strings.TrimSpace(name) != "" {
			queues[name] = 0
		}
	}
	if len(queues) == 0 {
		queues["default"] = 0
	}
	return queues
}
