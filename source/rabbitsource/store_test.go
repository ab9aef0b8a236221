package rabbitsource_test

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/source/rabbitsource"
)

// startBroker adds the user "watcher", which has the least rights that the source needs.
func startBroker(t *testing.T, settings ...string) testenv.Broker {
	b := testenv.RabbitMQ(t, settings...)
	b.AddUser(t, "watcher", "management")
	return b
}

// A store is a virtual host of its own.
type store struct {
	amqpURL string
	config  rabbitsource.Config

	mu      sync.Mutex // a channel takes one call at a time
	channel *amqp.Channel
}

func open(t *testing.T, b testenv.Broker, arguments amqp.Table, queues ...string) *store {
	host := rand.Text()
	b.Put(t, "vhosts/"+host, "{}")
	b.Put(t, "permissions/"+host+"/watcher", `{"configure":"^$","write":"^$","read":"^$"}`)
	s := &store{
		amqpURL: b.AMQPURL(host),
		config:  rabbitsource.Config{URL: b.ManagementURL("watcher"), VirtualHost: host, Queues: queues},
	}
	connection, err := amqp.Dial(s.amqpURL)
	require.NoError(t, err)
	t.Cleanup(func() { connection.Close() })
	s.channel, err = connection.Channel()
	require.NoError(t, err)
	require.NoError(t, s.channel.Confirm(false))
	for _, queue := range queues {
		_, err := s.channel.QueueDeclare(queue, true, false, false, false, arguments)
		require.NoError(t, err)
	}
	return s
}

func (s *store) NewSource() (core.Source, error) { return rabbitsource.New(s.config) }

func (s *store) Enqueue(ctx context.Context, queue string, _ time.Duration) error {
	return s.publish(ctx, queue, amqp.Publishing{Body: []byte("a payload")})
}

func (s *store) publish(ctx context.Context, queue string, message amqp.Publishing) error {
	confirmation, err := s.channel.PublishWithDeferredConfirmWithContext(ctx, "", queue, false, false, message)
	if err == nil && !confirmation.Wait() {
		return errors.New("the broker refused a message")
	}
	return err
}

func (s *store) Claim(_ context.Context, queue string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delivery, found, err := s.channel.Get(queue, false)
	if err == nil && !found {
		err = errors.New("the broker gave no message")
	}
	return strconv.FormatUint(delivery.DeliveryTag, 10), err
}

func (s *store) Finish(_ context.Context, _, id string) error {
	tag, err := strconv.ParseUint(id, 10, 64)
	return errors.Join(err, s.channel.Ack(tag, false))
}

func (s *store) Abandon(_ context.Context, _, id string) error {
	tag, err := strconv.ParseUint(id, 10, 64)
	return errors.Join(err, s.channel.Reject(tag, true))
}

func (s *store) Purge(_ context.Context, queue string) error {
	_, err := s.channel.QueuePurge(queue, false)
	return err
}

func (*store) Elapse(_ context.Context, d time.Duration) error {
	time.Sleep(d)
	return nil
}
