// Package delivery holds what the sinks share: what to send when, and what a failure means.
package delivery

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/scalesignal/scalesignal/core"
)

// Class says what became of a request that failed.
type Class string

// The classes of failure. Only after Unknown may the data have been stored.
const (
	Permanent    Class = "refused"
	Throttled    Class = "throttled"
	NotDelivered Class = "not delivered"
	Unknown      Class = "outcome unknown"
)

// Error is a failed request, with what to do about it.
type Error struct {
	Class Class
	Fix   string
	Cause error
}

// Error cuts the cause short, since it may quote a reply of any length.
func (e *Error) Error() string { return fmt.Sprintf("%s; %s: %.4000v", e.Class, e.Fix, e.Cause) }
func (e *Error) Unwrap() error { return e.Cause }

// Is matches the error that core exports for the class.
func (e *Error) Is(target error) bool {
	return target == map[Class]error{
		Permanent: core.ErrRefused, Throttled: core.ErrThrottled, NotDelivered: core.ErrNotDelivered, Unknown: core.ErrOutcomeUnknown,
	}[e.Class]
}

// WaitItOut is the fix for a failure that is the service's own.
const WaitItOut = "if this lasts, check the service's status and the network"

// ClassOfStatus sorts an HTTP status that is not a success.
func ClassOfStatus(status int) Class {
	switch {
	case status == http.StatusTooManyRequests:
		return Throttled
	case status >= 400 && status < 500 && status != http.StatusRequestTimeout:
		return Permanent
	}
	return Unknown
}

// NeverConnected reports whether err shows that no byte of the request was sent.
func NeverConnected(err error) bool {
	_, lookup := errors.AsType[*net.DNSError](err)
	_, certificate := errors.AsType[*tls.CertificateVerificationError](err)
	op, network := errors.AsType[*net.OpError](err)
	return lookup || certificate || network && (op.Op == "dial" || op.Op == "proxyconnect")
}
