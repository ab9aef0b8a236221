package main

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/source/rabbitsource"
)

var acksEarlySetting = setting{"rabbitmq-acks-early", "SCALESIGNAL_RABBITMQ_ACKS_EARLY", "workers acknowledge a job as it starts"}

func rabbitMQSource() source {
	virtualHost := setting{"rabbitmq-vhost", "SCALESIGNAL_RABBITMQ_VHOST", `the virtual host (default "/")`}
	consumerSlots := setting{"rabbitmq-consumer-slots", "SCALESIGNAL_RABBITMQ_CONSUMER_SLOTS", "how many jobs one consumer runs at once; what it prefetches beyond them is queued"}
	amqpURL := setting{"rabbitmq-amqp-url", "SCALESIGNAL_RABBITMQ_AMQP_URL", `where to hear Celery's workers, as in "amqps://HOST:5671" (default: the store's host, on the workers' port)`}
	const example = "the management API's, https://USER:PASSWORD@HOST:15671"
	return source{
		name:       "rabbitmq",
		cannotTell: "ages, slots or due jobs",
		settings:   []setting{virtualHost, consumerSlots, acksEarlySetting, amqpURL, acksLateSetting},
		open: onHTTP("RabbitMQ", example, func(client *http.Client, address *url.URL, queues []string) (_ core.Source, err error) {
			if err := requireQueues(queues, "queues"); err != nil {
				return nil, err
			}
			config := rabbitsource.Config{URL: address.String(), VirtualHost: virtualHost.value(), Queues: queues, AMQPURL: amqpURL.value(), Client: client}
			if config.ConsumerSlots, err = parseSetting(consumerSlots, strconv.Atoi, "a whole number of jobs"); err != nil {
				return nil, err
			}
			if config.AcksEarly, err = parseSetting(acksEarlySetting, strconv.ParseBool, "true or false"); err != nil {
				return nil, err
			}
			if config.AcksLate, err = parseSetting(acksLateSetting, strconv.ParseBool, "true or false"); err != nil {
				return nil, err
			}
			return rabbitsource.New(config)
		}),
		toCountRunning: fmt.Sprintf("let Celery's heartbeats be heard, as the warnings say; have other workers acknowledge each job when it ends, and unset %s", acksEarlySetting),
	}
}
