// Package azuretest is a fake of Azure Monitor's Logs Ingestion API that the real SDK talks to.
//
// It refuses what the service's documents say is refused. As there, success does not mean stored:
// what does not fit the table is accepted and dropped, which [Server.Dropped] shows.
package azuretest

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"github.com/scalesignal/scalesignal/sink/internal/fake"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

// The one rule and stream that a Server has.
const (
	RuleID = "dcr-00000000000000000000000000000000"
	Stream = "Custom-ScaleSignal"
)

const (
	token           = "fake-token"
	maxRequestBytes = 1 << 20
)

// Server is a fake data collection endpoint, rule and table.
//
// A gauge is read as the Container Apps module's query reads it: each instance's newest row within
// 3 × interval + 15 s, or a minute more for what is sent once a minute. When the whole fleet is late the
// window moves back with it, for up to five minutes. A series' labels are its one column "Labels".
type Server struct {
	sinktest.Fake
	cloud  *fake.Cloud
	url    string
	client *http.Client

	// Guarded by the cloud's lock.
	columns, dropped map[string]bool
}

// NewServer starts a server. Close it when done.
func NewServer(config sinktest.Config) *Server {
	cloud := fake.NewCloud(config, fake.Reader{Gauge: readGauge, Count: readCount, StoredName: func(name string) string { return name }})
	s := &Server{Fake: cloud, cloud: cloud, columns: map[string]bool{}, dropped: map[string]bool{}}
	s.url, s.client = cloud.Serve(s.handle, true)
	return s
}

// Endpoint is the server's logs ingestion URL.
func (s *Server) Endpoint() string { return s.url }

// ClientOptions make a client reach this server and trust its certificate.
func (s *Server) ClientOptions() azcore.ClientOptions {
	return azcore.ClientOptions{Transport: s.client}
}

// Credential gives the static token that this server accepts.
func (*Server) Credential() azcore.TokenCredential { return staticCredential{} }

// Columns lists, sorted, every column that any row has had, whether or not the table has it.
func (s *Server) Columns() []string { return s.sortedKeys(s.columns) }

// Dropped describes, sorted, each kind of thing that was accepted but not stored.
func (s *Server) Dropped() []string { return s.sortedKeys(s.dropped) }

func (s *Server) sortedKeys(set map[string]bool) (keys []string) {
	s.cloud.With(func(*fake.Store, *sinktest.Traffic) { keys = slices.Sorted(maps.Keys(set)) })
	return keys
}

func (s *Server) handle(request *http.Request, body []byte, fault sinktest.Fault) fake.Reply {
	switch fault {
	case sinktest.Throttle:
		reply := refuse(http.StatusTooManyRequests, "TooManyRequests", "the rule's rate limit was exceeded")
		reply.Header.Set("Retry-After", "10")
		return reply
	case sinktest.Deny:
		return refuse(http.StatusForbidden, "OperationFailed", "the token has no access to ingest data for the rule")
	case sinktest.ServerError:
		return refuse(http.StatusServiceUnavailable, "ServiceUnavailable", "try again later")
	}
	reply := s.upload(request, body)
	if reply.Status != http.StatusNoContent {
		s.cloud.NoteInvalid()
	}
	return reply
}

func (s *Server) upload(request *http.Request, sent []byte) fake.Reply {
	body, err := fake.Inflate(request, sent, maxRequestBytes)
	switch {
	case request.Header.Get("Authorization") != "Bearer "+token:
		return refuse(http.StatusUnauthorized, "InvalidToken", "the token is missing or not valid")
	case request.Method != http.MethodPost || request.URL.Path != "/dataCollectionRules/"+RuleID+"/streams/"+Stream:
		return refuse(http.StatusNotFound, "NotFound", "no such rule or stream")
	case request.URL.Query().Get("api-version") == "":
		return refuse(http.StatusBadRequest, "MissingApiVersionParameter", "api-version is required")
	case max(len(sent), len(body)) > maxRequestBytes:
		return refuse(http.StatusRequestEntityTooLarge, "ContentLengthLimitExceeded", "the limit is 1048576 bytes")
	}
	if err == nil {
		err = s.ingest(body)
	}
	if err != nil {
		return refuse(http.StatusBadRequest, "InvalidContent", "the body is not JSON in the stated encoding")
	}
	return fake.Reply{Status: http.StatusNoContent, Header: http.Header{}}
}

func refuse(status int, code, message string) fake.Reply {
	return fake.Reply{
		Status: status,
		Header: http.Header{"Content-Type": {"application/json"}, "X-Ms-Error-Code": {code}},
		Body:   fmt.Appendf(nil, `{"error":{"code":%q,"message":%q}}`, code, message),
	}
}

type staticCredential struct{}

func (staticCredential) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: token, ExpiresOn: time.Now().Add(time.Hour)}, nil
}
