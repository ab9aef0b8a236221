package main

import (
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/source/redissource"
)

var acksLateSetting = setting{"celery-acks-late", "SCALESIGNAL_CELERY_ACKS_LATE", "every task of these queues has acks_late"}

func celerySource() source {
	workers := setting{"celery-workers", "SCALESIGNAL_CELERY_WORKERS", `a pattern for the node names of this fleet's workers, as in "mail@*" (default: all)`}
	visibility := setting{"celery-visibility-timeout", "SCALESIGNAL_CELERY_VISIBILITY_TIMEOUT", `the transport option visibility_timeout (default "1h")`}
	keyPrefix := setting{"celery-key-prefix", "SCALESIGNAL_CELERY_KEY_PREFIX", "the transport option global_keyprefix"}
	separator := setting{"celery-separator", "SCALESIGNAL_CELERY_SEPARATOR", "the transport option sep"}
	return source{
		name:           "celery",
		cannotTell:     "ages, slots, or which queues a worker serves",
		settings:       []setting{workers, acksLateSetting, visibility, keyPrefix, separator},
		toCountRunning: fmt.Sprintf("let the workers' heartbeats be heard, as the warnings say, or set %s if it is true", acksLateSetting),
		open: onRedis(func(client redis.UniversalClient, queues []string) (_ core.Source, err error) {
			config := redissource.CeleryConfig{Queues: queues, Workers: workers.value(), KeyPrefix: keyPrefix.value(), Separator: separator.value()}
			if config.AcksLate, err = parseSetting(acksLateSetting, strconv.ParseBool, "true or false"); err != nil {
				return nil, err
			}
			if config.VisibilityTimeout, err = parseSetting(visibility, time.ParseDuration, `a duration with its unit, as in "90m"`); err != nil {
				return nil, err
			}
			return redissource.NewCelery(client, config)
		}),
	}
}
