package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/scalesignal/scalesignal/core"
)

const (
	httpSinkName = "http"
	// unaskedLimit is four of KEDA's polls, at its default pace.
	unaskedLimit = 2 * time.Minute
)

var errUnasked = errors.New("nobody has asked GET /size for two minutes, so no fleet follows it: " +
	"check the autoscaler's address, route and token, as with kubectl describe scaledobject")

// An httpSink stands for a platform that asks GET /size. It sends nothing, but fails while nobody asks.
// That is logged, and keeps the sizer from learning from a fleet that never heard it.
type httpSink struct{ askedAt atomic.Pointer[time.Time] }

func openHTTPSink() (*httpSink, error) {
	port, err := portFromEnv()
	if err != nil {
		return nil, err
	}
	if port.sizeToken == "" {
		return nil, fmt.Errorf("%s is %q, which publishes only at GET /size: set PORT, %s and a wait target", sinkSetting, httpSinkName, sizeTokenVariable)
	}
	sink := new(httpSink)
	sink.askedAt.Store(new(time.Now()))
	return sink, nil
}

func (*httpSink) Name() string   { return httpSinkName }
func (*httpSink) String() string { return "GET /size" }

// noting wraps the handler of GET /size.
func (s *httpSink) noting(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.askedAt.Store(new(time.Now()))
		next(w, r)
	}
}

func (s *httpSink) Push(_ context.Context, snapshot core.Snapshot) error {
	if !snapshot.Final && time.Since(*s.askedAt.Load()) > unaskedLimit {
		return errUnasked
	}
	return nil
}
