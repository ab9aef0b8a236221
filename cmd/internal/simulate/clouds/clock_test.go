package clouds_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/clouds"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

func TestOneTickAnHourAheadMutesNothing(t *testing.T) {
	for _, kind := range clouds.All() {
		for _, fault := range []sinktest.Fault{sinktest.NoFault, sinktest.ServerError, sinktest.LoseReply} {
			t.Run(fmt.Sprint(kind.Name, " ", fault), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					r := newRig(t, kind, 10*time.Second, 1)
					p := r.join(8)
					r.setBusy(p, 3)
					r.setQueued(5, 0)
					r.sleepToEndOfFirstFullMinute()

					time.Sleep(15 * time.Second)
					r.cloud.SetFault(fault)
					p.skew.Store(int64(time.Hour))
					time.Sleep(10 * time.Second)
					r.cloud.SetFault(sinktest.NoFault)
					p.skew.Store(0)

					r.setQueued(50, 0)
					r.sleepToEndOfFirstFullMinute()
					r.assertWhatWorkersHoldIsTrue()
					for range 62 {
						limit, _ := r.cloud.Gauge(fleetName, core.MetricSlotsLimit, core.Sum, time.Now())
						assert.LessOrEqual(t, limit, 8.0)
						time.Sleep(time.Minute)
					}
				})
			})
		}
	}
}
