// Package reply makes sure that a service's reply arrives, and bounds what is read of it.
package reply

import (
	"io"
	"net/http"
)

// MaxBytes is how much of a reply is read. The longest real one lists a fault for each of 200 series.
const MaxBytes = 1 << 20

// A Doer is the HTTP client of a cloud's SDK.
type Doer interface {
	Do(*http.Request) (*http.Response, error)
}

// A Client ends each reply after MaxBytes. An SDK's middleware could not, since the SDK downloads an error whole first.
type Client struct{ Next Doer }

// Do sends a request through Next.
func (c Client) Do(request *http.Request) (*http.Response, error) {
	// The AWS SDK closes a request's body as the reply begins, and its WriteTo then fails. If net/http has yet to
	// check for the body's end, it drops the connection and the reply with it. Read gives the end that it expects.
	if request.Body != nil && request.Body != http.NoBody {
		request = request.WithContext(request.Context())
		request.Body = struct{ io.ReadCloser }{request.Body}
	}
	response, err := c.Next.Do(request)
	if err == nil && response.Body != nil {
		response.ContentLength = min(response.ContentLength, MaxBytes)
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.LimitReader(response.Body, MaxBytes), response.Body}
	}
	return response, err
}
