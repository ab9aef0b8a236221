package sqssource_test

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
	"github.com/scalesignal/scalesignal/internal/reply"
	"github.com/scalesignal/scalesignal/internal/testenv"
	"github.com/scalesignal/scalesignal/source/sqssource"
)

const fifo = ".fifo"

// sqsStore has queues of one kind, by their names without the suffix.
type sqsStore struct {
	config    aws.Config
	client    *sqs.Client
	suffix    string
	urls      map[string]*string
	receiving sync.Mutex // moto can give one message to two receivers
}

func openSQS(t *testing.T, endpoint, suffix string, queues ...string) *sqsStore {
	config := aws.Config{Region: "eu-west-1", BaseEndpoint: &endpoint, Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")}
	// A retry after a lost reply would send or take a second message.
	client := sqs.NewFromConfig(config, func(o *sqs.Options) { o.HTTPClient, o.Retryer = reply.Client{Next: o.HTTPClient}, aws.NopRetryer{} })
	s := &sqsStore{config: config, client: client, suffix: suffix, urls: map[string]*string{}}
	attributes := map[string]string{"VisibilityTimeout": "3600"}
	if suffix == fifo {
		attributes["FifoQueue"] = "true"
	}
	for _, queue := range queues {
		created, err := s.client.CreateQueue(t.Context(), &sqs.CreateQueueInput{QueueName: new(queue + suffix), Attributes: attributes})
		require.NoError(t, err)
		s.urls[queue] = created.QueueUrl
		t.Cleanup(func() {
			_, err := s.client.DeleteQueue(context.Background(), &sqs.DeleteQueueInput{QueueUrl: created.QueueUrl})
			assert.NoError(t, err)
		})
	}
	return s
}

func (s *sqsStore) NewSource() (core.Source, error) {
	var config sqssource.Config
	for _, url := range s.urls {
		config.Queues = append(config.Queues, sqssource.Queue{URL: *url})
	}
	source, err := sqssource.New(s.config, config)
	return core.SourceFunc(func(ctx context.Context) ([]core.QueueDepth, error) {
		depths, err := source.Depth(ctx)
		for i := range depths {
			depths[i].Queue = strings.TrimSuffix(depths[i].Queue, s.suffix)
		}
		return depths, err
	}), err
}

func (s *sqsStore) depth(t *testing.T, queue sqssource.Queue) core.QueueDepth {
	depths, err := read(t, s.config, queue)
	require.NoError(t, err)
	return depths[0]
}

func (s *sqsStore) send(ctx context.Context, queue, group string, delay time.Duration) error {
	input := &sqs.SendMessageInput{QueueUrl: s.urls[queue], MessageBody: new("a payload"), DelaySeconds: int32(min(delay, 15*time.Minute).Seconds())}
	if s.suffix == fifo {
		input.MessageGroupId, input.MessageDeduplicationId = &group, new(rand.Text())
	}
	_, err := s.client.SendMessage(ctx, input)
	return err
}

func (s *sqsStore) Enqueue(ctx context.Context, queue string, delay time.Duration) error {
	return s.send(ctx, queue, rand.Text(), delay)
}

var errNoMessage = errors.New("SQS gave no message")

func (s *sqsStore) Claim(ctx context.Context, queue string) (string, error) {
	s.receiving.Lock()
	defer s.receiving.Unlock()
	received, err := s.client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: s.urls[queue]})
	if err != nil {
		return "", err
	}
	if len(received.Messages) == 0 {
		return "", errNoMessage
	}
	return *received.Messages[0].ReceiptHandle, nil
}

func (s *sqsStore) Finish(ctx context.Context, queue, id string) error {
	_, err := s.client.DeleteMessage(ctx, &sqs.DeleteMessageInput{QueueUrl: s.urls[queue], ReceiptHandle: &id})
	return err
}

func (s *sqsStore) Abandon(ctx context.Context, queue, id string) error {
	_, err := s.client.ChangeMessageVisibility(ctx, &sqs.ChangeMessageVisibilityInput{QueueUrl: s.urls[queue], ReceiptHandle: &id})
	return err
}

// Purge does not call PurgeQueue, which would also delete the messages in flight.
func (s *sqsStore) Purge(ctx context.Context, queue string) error {
	for {
		id, err := s.Claim(ctx, queue)
		if errors.Is(err, errNoMessage) {
			return nil
		}
		if err := errors.Join(err, s.Finish(ctx, queue, id)); err != nil {
			return err
		}
	}
}

func (*sqsStore) Elapse(_ context.Context, d time.Duration) error {
	time.Sleep(d)
	return nil
}

func TestOnMoto(t *testing.T) {
	t.Parallel()
	endpoint := "http://" + testenv.Moto(t)

	for kind, suffix := range map[string]string{"standard": "", "FIFO": fifo} {
		t.Run(kind+" passes the suite", func(t *testing.T) {
			// Unlike SQS, moto is late only in that it takes the counts one after another. A FIFO message has no delay of its own.
			limits := coretest.SourceLimits{NoAge: true, NoDelay: suffix == fifo, Settle: 20 * time.Millisecond}
			coretest.RunSourceSuite(t, limits, func(t *testing.T, queues []string) coretest.SourceStore {
				return openSQS(t, endpoint, suffix, queues...)
			})
		})
	}

	t.Run("a ceiling leaves out what one group holds back", func(t *testing.T) {
		store := openSQS(t, endpoint, fifo, "emails")
		for range 10 {
			require.NoError(t, store.send(t.Context(), "emails", "one", 0))
		}
		_, err := store.Claim(t.Context(), "emails")
		require.NoError(t, err)
		_, err = store.Claim(t.Context(), "emails")
		require.ErrorIs(t, err, errNoMessage)

		assert.EqualValues(t, 9, store.depth(t, sqssource.Queue{Name: "emails.fifo"}).Queued)
		assert.Equal(t, core.QueueDepth{Queue: "emails.fifo", Running: 1, Other: map[string]int64{"blocked": 9, "delayed": 0}},
			store.depth(t, sqssource.Queue{Name: "emails.fifo", MaxParallel: 1}))
	})

	t.Run("a misspelt queue is an error", func(t *testing.T) {
		store := openSQS(t, endpoint, "", "emails")
		for _, queue := range []sqssource.Queue{{Name: "email"}, {URL: *store.urls["emails"] + "s"}} {
			_, err := read(t, store.config, queue)
			assert.ErrorContains(t, err, "check the queue's name")
		}
	})
}
