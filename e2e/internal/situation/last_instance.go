package situation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

// A Scaler returns a module's query, on what a fake holds.
type Scaler func(*testing.T, sinktest.Fake) func(at time.Time) (value float64, known bool)

// CheckLastInstance is for the Wait policy at a minimum of 0. Work that only a worker knows of must raise the
// watcher's size of 0 to 1, and must be no size by itself: with the watcher down, the fleet would fall to 1.
func CheckLastInstance(t *testing.T, environment map[string]string, cloud Cloud, scaler Scaler) {
	lease := func(_ *stage, worker *coretest.Instance) { worker.Worker().HoldLease() }
	for name, c := range map[string]struct {
		work      func(*stage, *coretest.Instance)
		noWatcher bool
		want      float64
	}{
		"an idle worker":          {work: func(*stage, *coretest.Instance) {}},
		"a lease":                 {work: lease, want: 1},
		"a job":                   {work: func(s *stage, worker *coretest.Instance) { s.occupy(worker, 3) }, want: 1},
		"jobs too short to see":   {work: func(s *stage, worker *coretest.Instance) { s.beforeTick = func() { s.finishJob(worker) } }, want: 1},
		"a lease with no watcher": {work: lease, noWatcher: true, want: unknown},
	} {
		t.Run("the last instance, and "+name, func(t *testing.T) {
			record := Situation{play: func(s *stage) {
				s.apart = stagger
				s.store(0, 0)
				if !c.noWatcher {
					s.watcher()
				}
				c.work(s, s.add(core.Config{}))
				s.pass(settled)
			}}.record(t, environment, cloud)
			require.LessOrEqual(t, record.sizes[len(record.sizes)-1], 0.0, "no sampler may ask for the instance")

			query := scaler(t, record.Fake)
			got, known := query(record.End)
			assert.Equal(t, []any{max(c.want, 0), c.want != unknown}, []any{got, known})
			if known {
				record.CheckFading(t, query)
			}
		})
	}
}
