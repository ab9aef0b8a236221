// Package reply bounds what is read of a service's reply.
package reply

import (
	"io"
	"net/http"
)

// MaxBytes is how much of a reply is read. The longest real one lists a fault for each of 200 series.
const MaxBytes = 1 << 20

// Limit makes the response's body end after MaxBytes.
func Limit(response *http.Response) {
	if response.Body == nil {
		return
	}
	response.ContentLength = min(response.ContentLength, MaxBytes)
	response.Body = struct {
		io.Reader
		io.Closer
	}{io.LimitReader(response.Body, MaxBytes), response.Body}
}
