package main

import (
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/source/redissource"
)

func redisListSource() source {
	processingKey := setting{"list-processing-key", "SCALESIGNAL_LIST_PROCESSING_KEY", `the list of claimed jobs, as in "{queue}:processing"`}
	return source{
		name:       "redis-list",
		cannotTell: "ages, workers, slots or the length of jobs",
		settings:   []setting{redisKeySetting, processingKey},
		open: onRedis(func(client redis.UniversalClient, queues []string) (core.Source, error) {
			if err := requireQueues(queues, "lists"); err != nil {
				return nil, err
			}
			var config redissource.ListsConfig
			for _, queue := range queues {
				config.Lists = append(config.Lists, redissource.List{
					Queue: queue, Key: redisKey(queue), ProcessingKey: expandKey(processingKey.value(), queue),
				})
			}
			return redissource.NewLists(client, config)
		}),
		toCountRunning: fmt.Sprintf("set %s", processingKey),
	}
}
