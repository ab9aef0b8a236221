package helm

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/chart"
	"github.com/scalesignal/scalesignal/internal/testenv"
)

// With no cluster, Helm renders what it would install, and kubectl does nothing. The closed loop runs both in earnest.
func TestTheManualsCommands(t *testing.T) {
	t.Parallel()
	const prelude = `kubectl() { :; }; helm() { [ "$1" = install ]; "$HELM" template "${@:2}"; }; SCALESIGNAL_STORE_URL=unused; `
	script := command(t, "bash", "-euc", prelude+chart.ManualsCommands(t))
	script.Env = append(script.Env, "HELM="+testenv.Tool(t, "helm", "helm"))
	output, err := script.CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Equal(t, "orders-store/url", environment(t, parse(t, string(output)))["SCALESIGNAL_STORE_URL"])
}
