package simulate

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
)

func TestTheBandsFollowASizeThatIsSlowToBecomeReadable(t *testing.T) {
	for _, open := range []bool{false, true} {
		t.Run(fmt.Sprint("open buckets ", open), func(t *testing.T) {
			config := DefaultConfig(ECS)
			config.TargetWaitSeconds, config.Watcher, config.IngestionSeconds, config.OpenBuckets = 140, true, 30, open
			w, err := workload.Scenario("burst", config.Seed)
			require.NoError(t, err)

			result := mustRun(t, config, w)
			assert.Greater(t, result.PeakInstances, 5)
			assert.Less(t, result.P95WaitSeconds, 2*config.TargetWaitSeconds)
		})
	}
}

func TestALeaseThatTheWatcherCannotSeeKeepsTheLastInstance(t *testing.T) {
	for _, platform := range []Platform{ECS, CloudRun} {
		for leases := range 2 {
			t.Run(fmt.Sprint(platform, " with leases: ", leases), func(t *testing.T) {
				config := DefaultConfig(platform)
				config.TargetWaitSeconds, config.Watcher, config.Embed, config.MinInstances, config.MaxInstances = 140, true, true, 0, 1
				s, err := newSimulation(config, workload.Workload{
					Length: seconds(3600), Jobs: []workload.Job{{Arrival: seconds(600), Duration: seconds(300)}},
				})
				require.NoError(t, err)
				s.clock.at(s.workload.Jobs[0].Arrival+seconds(280), func() {
					require.Equal(t, 1, s.count(isServing))
					for range leases {
						s.instances[0].Worker().HoldLease()
					}
				})

				result, err := s.run(t.Context(), nil)
				require.NoError(t, err)
				assert.Equal(t, leases, result.FinalInstances)
			})
		}
	}
}
