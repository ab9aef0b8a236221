package simulate

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
)

func TestADeploymentOfProtectedTasksEndsWithNoJobInterrupted(t *testing.T) {
	for policy, targetWait := range map[string]float64{"Demand": 0, "Wait": 140} {
		t.Run(policy, func(t *testing.T) {
			config := DefaultConfig(ECS)
			config.Protect, config.TargetWaitSeconds = true, targetWait
			w, err := workload.Scenario("rollout", config.Seed)
			require.NoError(t, err)

			result := mustRun(t, config, w)
			assert.Zero(t, result.OutdatedInstances)
			assert.Greater(t, result.RolloutSeconds, config.StartupSeconds)
			assert.LessOrEqual(t, result.RolloutSeconds, 2*22*60, "two shifts with their drains, as ECS may miss a rest")
			assert.Zero(t, result.JobsInterrupted)
		})
	}
}

func TestUnderExecNoJobIsInterrupted(t *testing.T) {
	for _, scenario := range []string{"10min", "rollout"} {
		for _, embed := range []bool{false, true} {
			config := DefaultConfig(ECS)
			config.TargetWaitSeconds, config.Watcher, config.Embed = 140, true, embed
			w, err := workload.Scenario(scenario, config.Seed)
			require.NoError(t, err)
			require.Positive(t, mustRun(t, config, w).JobsInterrupted, scenario)

			config.Exec = true
			result := mustRun(t, config, w)
			assert.Zero(t, result.JobsInterrupted, scenario)
			assert.Zero(t, result.OutdatedInstances, scenario)
			sizing, err := config.sizing()
			require.NoError(t, err)
			assert.True(t, sizing.Drains)
		}
	}
}
