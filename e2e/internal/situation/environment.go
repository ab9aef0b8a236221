package situation

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy"
	"github.com/scalesignal/scalesignal/terraform"
)

// CheckEnvironment holds the sizing variables that the simulator reads for some inputs to those in a plan's environment.
func CheckEnvironment(t *testing.T, platform Platform, inputs map[string]any, planned map[string]string) {
	t.Helper()
	read, err := policy.Evaluate[struct {
		Environment map[string]string `json:"sizing_environment"`
	}](terraform.Modules(), string(platform), inputs)
	require.NoError(t, err)

	sizing := maps.Clone(planned)
	maps.DeleteFunc(sizing, func(name, _ string) bool {
		return !slices.Contains([]string{
			"SCALESIGNAL_TARGET_WAIT", "SCALESIGNAL_STARTUP", "SCALESIGNAL_JOB_DURATION", "SCALESIGNAL_HOLD",
			"SCALESIGNAL_TARGET_UTILIZATION", "SCALESIGNAL_MAX_INSTANCES", "SCALESIGNAL_PER_QUEUE",
		}, name)
	})
	assert.Equal(t, sizing, read.Environment)
}
