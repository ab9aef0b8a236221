package situation

import (
	"maps"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy"
	"github.com/scalesignal/scalesignal/internal/settings"
	"github.com/scalesignal/scalesignal/terraform"
)

// CheckEnvironment holds the sizing variables that the simulator reads for some inputs to those in a plan's environment.
func CheckEnvironment(t *testing.T, platform Platform, inputs map[string]any, planned map[string]string) {
	t.Helper()
	read, err := policy.Evaluate[struct {
		Environment map[string]string `json:"sizing_environment"`
	}](terraform.Modules(), string(platform), inputs)
	require.NoError(t, err)

	// All but what any policy needs: the fleet, its sink and Demand's slots.
	sizing := maps.Clone(planned)
	maps.DeleteFunc(sizing, func(name, _ string) bool {
		return regexp.MustCompile(`^(AZURE_.*|SCALESIGNAL_(FLEET|QUEUES|INTERVAL|DETAIL|GCM_.*|AZURE_.*))$`).MatchString(name) ||
			name == settings.Slots.Variable && inputs[settings.TargetWait.Name] == nil
	})
	assert.Equal(t, sizing, read.Environment)
}
