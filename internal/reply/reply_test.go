package reply_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/reply"
)

func TestALateCheckForTheEndOfARequestDoesNotFail(t *testing.T) {
	var sent io.Reader
	quick := smithyhttp.ClientDoFunc(func(request *http.Request) (*http.Response, error) {
		sent = request.Body
		body, err := io.ReadAll(io.LimitReader(sent, request.ContentLength))
		assert.Equal(t, "a request", string(body))
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, err
	})
	request, err := smithyhttp.NewStackRequest().(*smithyhttp.Request).SetStream(strings.NewReader("a request"))
	require.NoError(t, err)
	request.ContentLength = int64(len("a request"))

	_, _, err = smithyhttp.NewClientHandlerWithOptions(reply.Client{Next: quick}).Handle(t.Context(), request)
	require.NoError(t, err)

	// This is how net/http checks, on a goroutine that a busy machine may run after the reply has come.
	_, err = io.Copy(io.Discard, sent)
	assert.NoError(t, err)
}
