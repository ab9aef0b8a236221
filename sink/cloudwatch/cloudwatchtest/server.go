// Package cloudwatchtest is a fake of CloudWatch's PutMetricData that the real SDK talks to.
//
// It refuses what the service's documents say is refused, and aggregates as they describe: Sum adds
// every sample in a period, and a request that is sent twice counts twice.
package cloudwatchtest

import (
	"context"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/fxamacker/cbor/v2"

	"github.com/scalesignal/scalesignal/sink/internal/fake"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

const (
	putMetricData   = "/service/GraniteServiceVersion20100801/operation/PutMetricData"
	maxRequestBytes = 1 << 20
)

// Server is a fake CloudWatch.
//
// Gauge, Reading and Count read the namespace "ScaleSignal"; a gauge is its statistic over the last
// whole minute. Statistic reads any namespace and period. Series are named "namespace/metric".
type Server struct {
	sinktest.Fake
	cloud  *fake.Cloud
	url    string
	client *http.Client
}

// NewServer starts a server. Close it when done.
func NewServer(config sinktest.Config) *Server {
	cloud := fake.NewCloud(config, fake.Reader{Gauge: readGauge, Count: readCount, LastHeard: readLastHeard, StoredName: storedName})
	s := &Server{Fake: cloud, cloud: cloud}
	s.url, s.client = cloud.Serve(s.handle, false)
	return s
}

// URL is the server's address, for AWS_ENDPOINT_URL. One in memory is reached only through AWSConfig.
func (s *Server) URL() string { return s.url }

// AWSConfig reaches this server, with static credentials.
func (s *Server) AWSConfig() aws.Config {
	return aws.Config{
		Region: "us-east-1", BaseEndpoint: aws.String(s.url), HTTPClient: s.client,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: "fake", SecretAccessKey: "fake"}, nil
		}),
	}
}

func (s *Server) handle(request *http.Request, body []byte, fault sinktest.Fault) fake.Reply {
	switch fault {
	case sinktest.Throttle:
		return (&refusal{"Throttling", "Rate exceeded"}).reply(http.StatusBadRequest)
	case sinktest.Deny:
		return (&refusal{"AccessDenied", "not authorized to perform: cloudwatch:PutMetricData"}).reply(http.StatusForbidden)
	case sinktest.ServerError:
		return (&refusal{"InternalServiceError", "the request failed"}).reply(http.StatusInternalServerError)
	}
	reply := s.put(request, body)
	if reply.Status != http.StatusOK {
		s.cloud.NoteInvalid()
	}
	return reply
}

func (s *Server) put(request *http.Request, body []byte) fake.Reply {
	if request.Method != http.MethodPost || request.URL.Path != putMetricData || request.Header.Get("Smithy-Protocol") != "rpc-v2-cbor" {
		return (&refusal{"UnknownOperation", "this fake serves PutMetricData over rpc-v2-cbor"}).reply(http.StatusNotFound)
	}
	if !strings.HasPrefix(request.Header.Get("Authorization"), "AWS4-") {
		return (&refusal{"MissingAuthenticationToken", "the request is not signed"}).reply(http.StatusForbidden)
	}
	body, err := fake.Inflate(request, body, maxRequestBytes)
	if len(body) > maxRequestBytes {
		return fake.Reply{Status: http.StatusRequestEntityTooLarge, Header: http.Header{}}
	}
	var input putInput
	if err == nil {
		err = cbor.Unmarshal(body, &input)
	}
	if err != nil {
		return (&refusal{"MalformedInput", err.Error()}).reply(http.StatusBadRequest)
	}
	if refused := input.validate(s.cloud.Config.Now()); refused != nil {
		return refused.reply(http.StatusBadRequest)
	}
	readable := s.cloud.Readable()
	s.cloud.With(func(store *fake.Store, _ *sinktest.Traffic) {
		for _, d := range input.MetricData {
			store.Series(d.identity(input.Namespace)).Add(d.sample(s.cloud.Config.Now(), readable))
		}
	})
	return fake.Reply{Status: http.StatusOK, Header: cborHeader()}
}

type refusal struct{ code, message string }

// reply puts the code in a header and the shape's name in the body, as the service does.
func (r *refusal) reply(status int) fake.Reply {
	shape, party := r.code+"Exception", "Sender"
	switch r.code {
	case "MissingParameter":
		shape = "MissingRequiredParameterException"
	case "InternalServiceError":
		shape, party = "InternalServiceFault", "Receiver"
	}
	header := cborHeader()
	header.Set("X-Amzn-Query-Error", r.code+";"+party)
	body, _ := cbor.Marshal(map[string]string{"__type": "com.amazonaws.cloudwatch#" + shape, "message": r.message}) // strings always encode
	return fake.Reply{Status: status, Header: header, Body: body}
}

func cborHeader() http.Header {
	return http.Header{"Smithy-Protocol": {"rpc-v2-cbor"}, "Content-Type": {"application/cbor"}}
}
