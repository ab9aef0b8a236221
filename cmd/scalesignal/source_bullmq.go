package main

import (
	"github.com/redis/go-redis/v9"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/source/redissource"
)

func bullMQSource() source {
	prefix := setting{"bullmq-prefix", "SCALESIGNAL_BULLMQ_PREFIX", `the queues' prefix option (default "bull")`}
	return source{
		name:       "bullmq",
		cannotTell: "slots, or which queues a process serves",
		settings:   []setting{prefix},
		open: onRedis(func(client redis.UniversalClient, queues []string) (core.Source, error) {
			if err := requireQueues(queues, "queues"); err != nil {
				return nil, err
			}
			config := redissource.BullMQConfig{Queues: queues, Prefix: prefix.value()}
			fleet, err := core.ConfigFromEnv()
			if err != nil {
				return nil, err
			}
			if fleet.Sizing != nil {
				config.TargetWait = max(fleet.Sizing.TargetWait, 0) // the sampler has a better word for a negative one
			}
			return redissource.NewBullMQ(client, config)
		}),
	}
}
