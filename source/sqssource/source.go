// Package sqssource reads the depth of Amazon SQS queues, standard and FIFO.
//
// Visible messages are queued, and those in flight are running. SQS cannot tell a message that a worker runs
// from one that it has prefetched, or that waits out its visibility timeout after a failure or a crash.
// Its counts can be a minute late, and it gives neither ages nor ended jobs. Delayed messages are the state "delayed".
//
// A read is one request for each queue, which needs sqs:GetQueueAttributes. It receives no message.
package sqssource

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"golang.org/x/sync/errgroup"

	"github.com/scalesignal/scalesignal/core"
)

// Config configures a [Source].
type Config struct {
	// Queues are those to read. No two may have the same name.
	Queues []Queue
	// DeletesOnReceipt says that workers delete a message before they run its job, as Celery does without acks_late.
	// SQS cannot show that. Running jobs are then unknown, and messages in flight are queued.
	DeletesOnReceipt bool
}

// A Queue is given by either its URL or its name.
type Queue struct {
	// URL is as in https://sqs.us-east-1.amazonaws.com/123456789012/emails. It gives the queue's region and name.
	URL string
	// Name is that of a queue in the caller's own account and region. Its URL is looked up once,
	// which also needs sqs:GetQueueUrl.
	Name string
	// MaxParallel is the most jobs that can run at once. A FIFO queue runs one for each message group, and SQS
	// does not count those. Messages beyond it are the state "blocked", and add no demand. The default, 0, is no limit.
	MaxParallel int
}

// A Source is a [core.Source] for SQS. It is safe for concurrent use.
type Source struct {
	client           *client
	queues           []*queue
	deletesOnReceipt bool
}

// requestsAtOnce is below the ten connections that the SDK keeps open to a host.
const requestsAtOnce = 8

// New returns a source that calls SQS as awsConfig says, but in each queue's own region. It contacts nothing.
func New(awsConfig aws.Config, config Config) (*Source, error) {
	if len(config.Queues) == 0 {
		return nil, errors.New("sqssource: Config.Queues is empty: give each queue's URL or name")
	}
	s := &Source{client: newClient(awsConfig), deletesOnReceipt: config.DeletesOnReceipt}
	for _, given := range config.Queues {
		q, err := newQueue(given, awsConfig.Region, s.client.hasEndpoint())
		if err != nil {
			return nil, fmt.Errorf("sqssource: %w", err)
		}
		if slices.ContainsFunc(s.queues, func(other *queue) bool { return other.name == q.name }) {
			return nil, fmt.Errorf("sqssource: two queues are named %q: list each once, and give a fleet queues of different names", q.name)
		}
		s.queues = append(s.queues, q)
	}
	return s, nil
}

// Depth reads every queue. If one fails, it returns only an error.
func (s *Source) Depth(ctx context.Context) ([]core.QueueDepth, error) {
	depths := make([]core.QueueDepth, len(s.queues))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce)
	for i, q := range s.queues {
		group.Go(func() error {
			counts, err := s.client.count(ctx, q)
			if err != nil {
				return fmt.Errorf("sqssource: queue %q in %s: %w", q.name, q.region, err)
			}
			depths[i] = q.depth(counts, s.deletesOnReceipt)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return depths, nil
}

// Doubts says why a read that works might yet be wrong. Each doubt is written for a person.
func (s *Source) Doubts(context.Context) (doubts []string, _ error) {
	for _, q := range s.queues {
		if strings.HasSuffix(q.name, ".fifo") && q.maxParallel == 0 {
			doubts = append(doubts, fmt.Sprintf("Queue %q runs one job at a time for each message group, but every message counts. "+
				"If its groups are few, set their number as the most jobs that run in parallel.", q.name))
		}
	}
	return doubts, nil
}
