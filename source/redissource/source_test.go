package redissource_test

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/source/redissource"
)

var errDown = errors.New("redis is down")

func unreachableClient(t *testing.T) *redis.Client {
	client := redis.NewClient(&redis.Options{
		Dialer:     func(context.Context, string, string) (net.Conn, error) { return nil, errDown },
		MaxRetries: -1, DialerRetries: 1,
	})
	t.Cleanup(func() { client.Close() })
	return client
}

func TestWrongConfigIsRefused(t *testing.T) {
	type (
		list   = redissource.List
		stream = redissource.Stream
	)
	client := unreachableClient(t)
	errOf := func(_ *redissource.Source, err error) error { return err }
	lists := func(lists ...list) error {
		return errOf(redissource.NewLists(client, redissource.ListsConfig{Lists: lists}))
	}
	streams := func(config redissource.StreamsConfig, streams ...stream) error {
		config.Streams = streams
		return errOf(redissource.NewStreams(client, config))
	}
	asynq := func(queues ...string) error {
		return errOf(redissource.NewAsynq(client, redissource.AsynqConfig{Queues: queues}))
	}
	celery := func(config redissource.CeleryConfig) error {
		config.Queues = []string{"celery"}
		return errOf(redissource.NewCelery(client, config))
	}
	var defaults redissource.StreamsConfig
	valid := stream{Key: "a", Group: "g"}

	for want, err := range map[string]error{
		"the client is nil":           errOf(redissource.NewAsynq(nil, redissource.AsynqConfig{})),
		"ListsConfig.Lists is empty":  lists(),
		"Lists[1].Key is empty":       lists(list{Key: "a"}, list{Queue: "b"}),
		`Lists[1] repeats key "busy"`: lists(list{Key: "a", ProcessingKey: "busy"}, list{Key: "b", ProcessingKey: "busy"}),
		`Lists has queue "a" twice`:   lists(list{Key: "a"}, list{Queue: "a", Key: "b"}),
		`has the wildcard '?'`:        lists(list{Key: "a", ProcessingKey: "a:busy:host-?"}),
		`has the wildcard '*'`:        lists(list{Key: "a?", ProcessingKey: "a?:busy:*"}),
		"Streams is empty":            streams(defaults),
		`Key "a" and Group ""`:        streams(defaults, stream{Key: "a"}),
		`repeats group "g" of "a"`:    streams(defaults, valid, stream{Queue: "b", Key: "a", Group: "g"}),
		`Streams has queue "a" twice`: streams(defaults, valid, stream{Key: "a", Group: "h"}),
		"ClaimTimeout is 30ns":        streams(redissource.StreamsConfig{ClaimTimeout: 30}, valid),
		"ClaimTimeout is -1s":         streams(redissource.StreamsConfig{ClaimTimeout: -time.Second}, valid),
		"MaxScan is -1":               streams(redissource.StreamsConfig{MaxScan: -1}, valid),
		`Queues is ["a" " "]`:         asynq("a", " "),
		`Queues has queue "a" twice`:  asynq("a", "a"),

		"BullMQConfig.Queues is empty": errOf(redissource.NewBullMQ(client, redissource.BullMQConfig{})),
		`SidekiqConfig.Queues is [""]`: errOf(redissource.NewSidekiq(client, redissource.SidekiqConfig{Queues: []string{""}})),
		`Workers is "mail[@"`:          celery(redissource.CeleryConfig{Workers: "mail[@"}),
		"VisibilityTimeout is 3.6µs":   celery(redissource.CeleryConfig{VisibilityTimeout: 3600}),
	} {
		assert.ErrorContains(t, err, want)
	}
}

func TestUnreachableServerFailsTheRead(t *testing.T) {
	for _, queues := range [][]string{nil, {"default"}} {
		source, err := redissource.NewAsynq(unreachableClient(t), redissource.AsynqConfig{Queues: queues})
		require.NoError(t, err)
		depths, err := source.Depth(t.Context())
		require.ErrorIs(t, err, errDown)
		assert.Nil(t, depths)
	}
}
