package clouds_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/clouds"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

func eachCloud(t *testing.T, test func(*testing.T, clouds.Kind)) {
	for _, kind := range clouds.All() {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}

func isRefusal(fault sinktest.Fault) bool {
	return fault == sinktest.Throttle || fault == sinktest.Deny
}

func TestSinksPassTheSuiteOverLoopback(t *testing.T) {
	eachCloud(t, func(t *testing.T, kind clouds.Kind) {
		coretest.RunSinkSuite(t, func(t *testing.T, now func() time.Time) coretest.SinkService {
			// One window for every interval: the suite lets changes settle for longer.
			cloud := kind.Start(sinktest.Config{Now: now, Interval: 20 * time.Second})
			t.Cleanup(func() {
				cloud.Close()
				assert.Zero(t, cloud.Traffic().Invalid, "requests that broke the service's rules")
			})
			service := coretest.SinkService{
				NewSink: cloud.NewSink,
				Gauge: func(fleet, name string, statistic core.Statistic, at time.Time) (float64, bool) {
					return cloud.Gauge(fleet, name, statistic, at)
				},
				Total: func(fleet, name string) float64 { return cloud.Count(fleet, name, time.Time{}, now()) },
			}
			// Delay takes real time here, so it is left to the tests on a virtual clock.
			for _, fault := range []sinktest.Fault{sinktest.Throttle, sinktest.Deny, sinktest.ServerError, sinktest.LoseReply} {
				service.Faults = append(service.Faults, coretest.SinkFault{Name: string(fault), Refusal: isRefusal(fault), Set: func(on bool) {
					cloud.SetFault(map[bool]sinktest.Fault{true: fault}[on])
				}})
			}
			return service
		})
	})
}
