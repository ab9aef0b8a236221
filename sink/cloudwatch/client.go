package cloudwatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/smithy-go"

	"github.com/scalesignal/scalesignal/internal/hangup"
	"github.com/scalesignal/scalesignal/internal/reply"
	"github.com/scalesignal/scalesignal/sink/internal/delivery"
)

// client makes one attempt at a request and says what became of it.
type client struct {
	sdk               *cloudwatch.Client
	namespace, region string
	line              hangup.Line
}

func newClient(config aws.Config, namespace string) *client {
	sdk := cloudwatch.NewFromConfig(config, func(o *cloudwatch.Options) {
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
		o.HTTPClient = reply.Client{Next: o.HTTPClient}
		// The SDK's documented default, which a hand-built aws.Config lacks.
		o.RequestMinCompressSizeBytes = cmp.Or(o.RequestMinCompressSizeBytes, 10240)
	})
	return &client{sdk: sdk, namespace: namespace, region: config.Region}
}

func (c *client) put(ctx context.Context, batch []entry) *delivery.Error {
	input := &cloudwatch.PutMetricDataInput{Namespace: &c.namespace}
	for _, e := range batch {
		input.MetricData = append(input.MetricData, e.datums...)
	}
	var attempt attempt
	ctx, done := c.line.Watch(ctx)
	defer done()
	_, err := c.sdk.PutMetricData(ctx, input, func(o *cloudwatch.Options) {
		attempt.next, o.HTTPClient = o.HTTPClient, &attempt
	})
	if err == nil {
		return nil
	}
	class, fix := c.diagnose(err, &attempt)
	return &delivery.Error{Class: class, Fix: fix, Cause: redactedError{err, attempt.sessionToken}}
}

// redactedError hides the session token, which AWS can quote when it refuses a signature.
type redactedError struct {
	cause error
	token string
}

func (e redactedError) Error() string {
	if e.token == "" {
		return e.cause.Error()
	}
	return strings.ReplaceAll(e.cause.Error(), e.token, "(redacted)")
}
func (e redactedError) Unwrap() error { return e.cause }

func (c *client) diagnose(err error, attempt *attempt) (delivery.Class, string) {
	var code string
	if apiErr, ok := errors.AsType[smithy.APIError](err); ok {
		code = apiErr.ErrorCode()
	}
	class := delivery.ClassOfStatus(attempt.status)
	switch {
	case !attempt.made:
		return delivery.NotDelivered, "check the AWS credentials; on ECS, give the task a task role"
	case attempt.status == 0 && (delivery.NeverConnected(err) || attempt.dialed.Load() && !attempt.connected.Load()):
		return delivery.NotDelivered, fmt.Sprintf(
			"check that region %q is right and reachable; a private subnet needs NAT or a VPC endpoint for monitoring", c.region)
	case class == delivery.Throttled || strings.HasPrefix(code, "Throttling") || code == "RequestLimitExceeded":
		return delivery.Throttled, "if this lasts, raise the account's PutMetricData quota"
	case class == delivery.Unknown:
		return class, delivery.WaitItOut
	case strings.HasPrefix(code, "AccessDenied"):
		return class, fmt.Sprintf("allow cloudwatch:PutMetricData on namespace %q for the task role; a new role takes a while to apply", c.namespace)
	case attempt.status == http.StatusForbidden || attempt.status == http.StatusUnauthorized:
		return class, fmt.Sprintf("check that the AWS credentials are current and valid in region %q", c.region)
	}
	return class, "check this machine's clock, and the endpoint if one is set"
}

// An attempt watches how far one request gets. Whether counts can be sent again depends on it,
// and the SDK's errors do not always tell.
type attempt struct {
	next              cloudwatch.HTTPClient
	made              bool
	dialed, connected atomic.Bool
	status            int
	sessionToken      string
}

func (a *attempt) Do(request *http.Request) (*http.Response, error) {
	a.made, a.sessionToken = true, request.Header.Get("X-Amz-Security-Token")
	response, err := a.next.Do(request.WithContext(httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{
		GetConn: func(string) { a.dialed.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { a.connected.Store(true) },
	})))
	if err == nil {
		a.status = response.StatusCode
	}
	return response, err
}
