package main

import (
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/source/redissource"
)

func redisStreamSource() source {
	group := setting{"stream-group", "SCALESIGNAL_STREAM_GROUP", "the workers' consumer group"}
	claimTimeout := setting{"stream-claim-timeout", "SCALESIGNAL_STREAM_CLAIM_TIMEOUT", `the idle time after which workers take an entry over, as in "5m"`}
	return source{
		name:       "redis-stream",
		cannotTell: "workers or slots",
		settings:   []setting{redisKeySetting, group, claimTimeout},
		open: onRedis(func(client redis.UniversalClient, queues []string) (core.Source, error) {
			if err := requireQueues(queues, "streams"); err != nil {
				return nil, err
			}
			name, err := group.required("the consumer group that the workers read with")
			if err != nil {
				return nil, err
			}
			var config redissource.StreamsConfig
			if config.ClaimTimeout, err = parseSetting(claimTimeout, time.ParseDuration, `a duration with its unit, as in "5m"`); err != nil {
				return nil, err
			}
			for _, queue := range queues {
				config.Streams = append(config.Streams, redissource.Stream{Queue: queue, Key: redisKey(queue), Group: name})
			}
			return redissource.NewStreams(client, config)
		}),
	}
}
