package gcm

import (
	"time"

	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/keepalive"

	"github.com/scalesignal/scalesignal/internal/reply"
)

// connectionOptions bring a connection back within two of the shortest ticks. Left alone, gRPC waits
// up to two minutes between dials, and never gives up on a connection that has gone silent.
func connectionOptions() []option.ClientOption {
	redial := backoff.DefaultConfig
	redial.MaxDelay = 5 * time.Second
	return []option.ClientOption{
		option.WithGRPCDialOption(grpc.WithConnectParams(grpc.ConnectParams{Backoff: redial, MinConnectTimeout: 8 * time.Second})),
		// It pings only during a request, so the answer must be due before the push's own deadline.
		option.WithGRPCDialOption(grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 5 * time.Second})),
		// An error comes in the headers.
		option.WithGRPCDialOption(grpc.WithMaxHeaderListSize(reply.MaxBytes)),
		option.WithGRPCDialOption(grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(reply.MaxBytes))),
	}
}
