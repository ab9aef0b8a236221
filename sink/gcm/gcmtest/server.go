// Package gcmtest is a fake of Cloud Monitoring's CreateTimeSeries that the real client talks to.
//
// It refuses what the service's documents say is refused. As there, a write is not atomic: the good
// points are stored, and the error carries a summary.
package gcmtest

import (
	"context"
	"fmt"
	"net"
	"regexp"
	"strings"
	"time"

	"cloud.google.com/go/monitoring/apiv3/v2/monitoringpb"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/scalesignal/scalesignal/scaling"
	"github.com/scalesignal/scalesignal/sink/internal/delivery"
	"github.com/scalesignal/scalesignal/sink/internal/fake"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

// Project is the one project that a Server has.
const Project = "fake-project"

// Server is a fake Cloud Monitoring.
//
// A gauge is read as PromQL's last_over_time reads it: each task's newest point in [scaling.Window],
// or in a minute more for what is sent once a minute. Series are named by their metric type.
type Server struct {
	sinktest.Fake
	address string
	dial    func(context.Context, string) (net.Conn, error)
}

// NewServer starts a server. Close it when done. Like httptest, it panics if it cannot listen.
func NewServer(config sinktest.Config) *Server {
	cloud := fake.NewCloud(config, fake.Reader{Gauge: readGauge, Count: readCount, StoredName: metricType})
	s := &Server{Fake: cloud}
	var listener net.Listener
	if config.InMemory {
		pipe := bufconn.Listen(32 << 10)
		listener, s.dial = pipe, func(ctx context.Context, _ string) (net.Conn, error) { return pipe.DialContext(ctx) }
	} else {
		var err error
		if listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			panic(fmt.Sprintf("gcmtest: cannot listen on loopback; set InMemory: %v", err))
		}
		s.dial = func(ctx context.Context, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		}
	}
	s.address = listener.Addr().String()

	server := grpc.NewServer(grpc.WaitForHandlers(true))
	monitoringpb.RegisterMetricServiceServer(server, &service{cloud: cloud, descriptors: map[string]descriptor{}})
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	cloud.OnClose(func() {
		server.Stop()
		<-served
	})
	return s
}

// ClientOptions make a client reach this server, and keep it from looking for credentials.
// Each call opens a connection, which closes with the client.
func (s *Server) ClientOptions() []option.ClientOption {
	conn, err := grpc.NewClient("passthrough:///"+s.address,
		grpc.WithContextDialer(s.dial), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		panic(fmt.Sprintf("gcmtest: gRPC refused its own options: %v", err))
	}
	return []option.ClientOption{option.WithGRPCConn(conn)}
}

type service struct {
	monitoringpb.UnimplementedMetricServiceServer
	cloud       *fake.Cloud
	descriptors map[string]descriptor // guarded by the cloud's lock
}

func (s *service) CreateTimeSeries(ctx context.Context, request *monitoringpb.CreateTimeSeriesRequest) (*emptypb.Empty, error) {
	fault := s.cloud.Receive(proto.Size(request))
	switch fault {
	case sinktest.Throttle:
		return nil, status.Error(codes.ResourceExhausted, "quota exceeded for time series ingestion requests")
	case sinktest.Deny:
		return nil, status.Error(codes.PermissionDenied, "permission monitoring.timeSeries.create denied")
	case sinktest.ServerError:
		return nil, status.Error(codes.Internal, "internal error")
	}
	err := s.write(request)
	if err != nil {
		s.cloud.NoteInvalid()
	}
	if !s.cloud.Replies(ctx, fault) {
		return nil, status.Error(codes.Unavailable, "connection reset")
	}
	return &emptypb.Empty{}, err
}

var punctuation = regexp.MustCompile(`[^\w.]`)

func metricType(name string) string {
	return "custom.googleapis.com/scalesignal/" + strings.ReplaceAll(punctuation.ReplaceAllString(name, "_"), ".", "/")
}

func readGauge(store *fake.Store, q fake.Query) (float64, bool) {
	from := q.At.Add(-scaling.Window(q.Interval) - delivery.Lookback(q.Name))
	return fake.CombineNewest(store.Named(q.Fleet, metricType(q.Name)), fake.LabelMap(q.Labels), q.Statistic, from, q.At)
}

func readCount(store *fake.Store, fleet, name string, from, at time.Time) float64 {
	return fake.Growth(store.Named(fleet, metricType(name)), from, at)
}
