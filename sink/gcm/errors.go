package gcm

import (
	"fmt"
	"strings"

	"cloud.google.com/go/monitoring/apiv3/v2/monitoringpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/scalesignal/scalesignal/sink/internal/delivery"
)

// diagnose sorts a failed write. A write is not atomic, so it also reports whether the service
// judged each point on its own, and whether it stored any.
func (s *Sink) diagnose(err error) (failure *delivery.Error, judged, partly bool) {
	verdict := status.Convert(err)
	failure = &delivery.Error{Class: delivery.Permanent, Cause: err}
	switch verdict.Code() {
	case codes.PermissionDenied:
		failure.Fix = fmt.Sprintf("grant roles/monitoring.metricWriter on project %q and enable monitoring.googleapis.com; "+
			"a new role takes a while to apply", s.config.Project)
	case codes.Unauthenticated:
		failure.Fix = "attach a service account, or set GOOGLE_APPLICATION_CREDENTIALS"
	case codes.NotFound:
		failure.Fix = fmt.Sprintf("check that project %q and location %q exist", s.config.Project, s.config.Location)
	case codes.InvalidArgument, codes.FailedPrecondition:
		failure.Fix = fmt.Sprintf("check location %q, this machine's clock, and that no other process has the same Instance", s.config.Location)
	case codes.ResourceExhausted:
		failure.Class, failure.Fix = delivery.Throttled, "if this lasts, raise the project's Monitoring quotas or turn Detail off"
	default:
		failure.Class, failure.Fix = delivery.Unknown, delivery.WaitItOut
		// gRPC tells a failed dial from a failed call only in its text.
		if verdict.Code() == codes.Unavailable && strings.HasPrefix(verdict.Message(), "connection error") {
			failure.Class, failure.Fix = delivery.NotDelivered, "check that monitoring.googleapis.com is reachable; a VPC needs Private Google Access or NAT"
		}
	}
	for _, detail := range verdict.Details() {
		summary, ok := detail.(*monitoringpb.CreateTimeSeriesSummary)
		judged = judged || ok
		if summary.GetSuccessPointCount() > 0 {
			partly = true
			failure.Fix += fmt.Sprintf(" (%d of %d points were stored)", summary.GetSuccessPointCount(), summary.GetTotalPointCount())
		}
	}
	return failure, judged, partly
}
