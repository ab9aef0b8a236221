package azure

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/monitor/ingestion/azlogs"
	"github.com/klauspost/compress/gzip"

	"github.com/scalesignal/scalesignal/sink/internal/delivery"
)

func (s *Sink) upload(ctx context.Context, rows [][]byte) error {
	body, err := compress(slices.Concat([]byte("["), bytes.Join(rows, []byte(",")), []byte("]")))
	if err != nil {
		return fmt.Errorf("azure: compress rows: %w", err)
	}
	_, err = s.client.Upload(ctx, s.config.RuleID, s.config.Stream, body, &azlogs.UploadOptions{ContentEncoding: new("gzip")})
	if err != nil {
		return fmt.Errorf("azure: %w", s.diagnose(err))
	}
	return nil
}

// compress keeps no state: the standard library's writer takes most of a megabyte for each use.
func compress(data []byte) ([]byte, error) {
	var compressed bytes.Buffer
	writer, err := gzip.NewWriterLevel(&compressed, gzip.StatelessCompression)
	if err != nil {
		return nil, err
	}
	_, err = writer.Write(data)
	err = errors.Join(err, writer.Close())
	return compressed.Bytes(), err
}

func (s *Sink) diagnose(err error) *delivery.Error {
	failure := &delivery.Error{Class: delivery.Unknown, Fix: delivery.WaitItOut, Cause: err}
	response, answered := errors.AsType[*azcore.ResponseError](err)
	switch {
	case errors.Is(err, errNoToken):
		failure.Class, failure.Fix = delivery.NotDelivered, "give the app a managed identity, and name a user-assigned one in AZURE_CLIENT_ID"
	case delivery.NeverConnected(err):
		failure.Class, failure.Fix = delivery.NotDelivered, fmt.Sprintf("check that endpoint %s is right and reachable", s.config.Endpoint)
	case answered:
		failure.Class, failure.Cause = delivery.ClassOfStatus(response.StatusCode), briefError{response}
		switch {
		case response.StatusCode == http.StatusForbidden:
			failure.Fix = fmt.Sprintf("grant Monitoring Metrics Publisher on rule %s; a new role takes up to 30 minutes to apply", s.config.RuleID)
		case response.StatusCode == http.StatusUnauthorized:
			failure.Fix = "check that the credential is of the rule's tenant and cloud"
		case failure.Class == delivery.Throttled:
			failure.Fix = "if this lasts, use a longer interval or give the fleet a rule of its own"
		case failure.Class == delivery.Permanent:
			failure.Fix = fmt.Sprintf("check that rule %s has stream %s and is in the endpoint's region", s.config.RuleID, s.config.Stream)
		}
	}
	return failure
}

// briefError stands in for the SDK's text, which is a page long.
type briefError struct{ response *azcore.ResponseError }

func (e briefError) Error() string {
	return fmt.Sprintf("HTTP %d %s", e.response.StatusCode, e.response.ErrorCode)
}
func (e briefError) Unwrap() error { return e.response }

var errNoToken = errors.New("no token")

// markedCredential tells a credential's failures from the upload's.
type markedCredential struct{ azcore.TokenCredential }

func (c markedCredential) GetToken(ctx context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	token, err := c.TokenCredential.GetToken(ctx, options)
	if err != nil {
		return token, fmt.Errorf("%w: %w", errNoToken, err)
	}
	return token, nil
}
