package sqssource

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/scalesignal/scalesignal/internal/reply"
)

type client struct{ sdk *sqs.Client }

type counts struct{ visible, inFlight, delayed int64 }

func newClient(config aws.Config) *client {
	return &client{sqs.NewFromConfig(config, func(o *sqs.Options) {
		// The SDK's backoff would hide the real error behind a timeout. The next read is the retry.
		o.RetryMaxAttempts = 0
		o.Retryer = retry.NewStandard(func(o *retry.StandardOptions) {
			o.MaxAttempts, o.MaxBackoff, o.RateLimiter = 2, 100*time.Millisecond, ratelimit.None
		})
		o.HTTPClient = reply.Client{Next: o.HTTPClient}
	})}
}

func (c *client) hasEndpoint() bool { return c.sdk.Options().BaseEndpoint != nil }

func (c *client) count(ctx context.Context, q *queue) (counts, error) {
	ctx, done := q.line.Watch(ctx)
	defer done()
	inRegion := func(o *sqs.Options) { o.Region = q.region }

	if q.url.Load() == nil {
		found, err := c.sdk.GetQueueUrl(ctx, &sqs.GetQueueUrlInput{QueueName: &q.name}, inRegion)
		if err != nil {
			return counts{}, explain(err, "sqs:GetQueueUrl")
		}
		q.url.Store(found.QueueUrl)
	}

	var read counts
	fields := map[types.QueueAttributeName]*int64{
		types.QueueAttributeNameApproximateNumberOfMessages:           &read.visible,
		types.QueueAttributeNameApproximateNumberOfMessagesNotVisible: &read.inFlight,
		types.QueueAttributeNameApproximateNumberOfMessagesDelayed:    &read.delayed,
	}
	names := slices.Sorted(maps.Keys(fields))
	answer, err := c.sdk.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{QueueUrl: q.url.Load(), AttributeNames: names}, inRegion)
	if err != nil {
		return counts{}, explain(err, "sqs:GetQueueAttributes")
	}
	for _, name := range names {
		count, err := strconv.ParseUint(answer.Attributes[string(name)], 10, 53)
		if err != nil {
			return counts{}, fmt.Errorf("the answer has no count for %s: if an endpoint is set, check that it is SQS", name)
		}
		*fields[name] = int64(count)
	}
	return read, nil
}

// explain keeps only the code of a refusal, since AWS can quote the session token in its message.
func explain(err error, permission string) error {
	refusal, refused := errors.AsType[smithy.APIError](err)
	if !refused {
		if _, sent := errors.AsType[*smithyhttp.RequestSendError](err); sent && !strings.Contains(err.Error(), "get credentials") {
			return fmt.Errorf("%w; check that the region is right and reachable: a private subnet needs NAT or a VPC endpoint for SQS", err)
		}
		return fmt.Errorf("%w; check the AWS credentials, and the endpoint if one is set; on ECS, give the task a task role", err)
	}
	_, missing := errors.AsType[*types.QueueDoesNotExist](err)
	code, fix := refusal.ErrorCode(), "check that the AWS credentials are current and valid in this region, and this machine's clock"
	switch {
	case missing || strings.HasSuffix(code, "NonExistentQueue"): // also the answer to a caller who may not see the queue
		fix = "check the queue's name, account and region, and that this role is allowed " + permission + " on it"
	case strings.HasPrefix(code, "AccessDenied"):
		fix = "allow this role " + permission + " on the queue; a queue of another account must also allow it in its own policy"
	case retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool():
		fix = "SQS is busy or failing, and the next read tries again"
	}
	return fmt.Errorf("SQS answered %.100s: %s", code, fix)
}
