package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/scalesignal/scalesignal/core"
)

// A store is a source with its connection. Its errors name the fix and hold no secret.
// An opener must fill in source and where.
type store struct {
	source     core.Source
	where      string // as in "Redis at cache:6379"
	connection io.Closer
	fix        func(error) string // for the connection's errors, as source.fix is for the source's
	secrets    []string           // what no message may show, besides the URL
	kind       source
}

func (s *store) String() string { return s.where }

func (s *store) Close() {
	if s.connection != nil {
		s.connection.Close()
	}
}

func (s *store) Depth(ctx context.Context) ([]core.QueueDepth, error) {
	depths, err := s.source.Depth(ctx)
	if err != nil {
		// Not wrapped, since a driver's error can hold the whole configuration.
		return nil, errors.New(hide(err.Error(), s.secrets) + s.advice(err))
	}
	return depths, nil
}

// RunningUnknown passes on the source's word for the queues that it leaves out.
func (s *store) RunningUnknown() bool {
	source, ok := s.source.(core.RunningUnknownSource)
	return ok && source.RunningUnknown()
}

// advice returns what to add to an error's text. That is nothing for a source's own errors, which name their fix.
func (s *store) advice(err error) string {
	for _, fix := range []func(error) string{s.kind.fix, s.fix, fixSlowRead} {
		if fix != nil && fix(err) != "" {
			return "; " + fix(err)
		}
	}
	return ""
}

// doubts holds no secret. A failure to ask is one more doubt.
func (s *store) doubts(ctx context.Context) []string {
	source, ok := s.source.(core.DoubtingSource)
	if !ok {
		return nil
	}
	doubts, err := source.Doubts(ctx)
	if err != nil {
		doubts = []string{fmt.Sprintf("The store did not say whether its answer can be trusted: %v.", err)}
	}
	for i, doubt := range doubts {
		doubts[i] = hide(doubt, s.secrets)
	}
	return doubts
}

func fixSlowRead(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return "the store has half an interval to answer: check the network, make the read cheaper or use a longer interval"
	}
	return ""
}

// fixConnection is for any store that has a URL.
func fixConnection(err error) string {
	_, unreachable := errors.AsType[*net.OpError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	if unreachable || notTLS || errors.Is(err, io.EOF) {
		return checkAddress()
	}
	return fixCertificate(err)
}

func checkLogin() string { return fmt.Sprintf("check the user and password in %s", storeURLSetting) }

func checkAddress() string {
	return fmt.Sprintf("check the host, port and TLS settings in %s, and that the network lets this process reach them", storeURLSetting)
}
