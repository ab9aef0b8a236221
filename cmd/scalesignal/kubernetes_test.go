package main

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/clouds"
)

func TestTheHTTPSinkFailsWhileNobodyAsks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := startVirtualWatcher(t, sizeToken, append([]string{"--sink=http"}, sizingFlags...)...)
		assert.False(t, v.config.Sizing.Shadow, "a fleet follows it")
		poll := func(authorization string) {
			for range 10 {
				time.Sleep(30 * time.Second)
				v.request(http.MethodGet, "/size", authorization)
			}
		}
		poll(bearer)
		assert.NotContains(t, v.stderr.String(), "push_failed")
		poll("Bearer stale")
		assert.Contains(t, v.stderr.String(), "nobody has asked GET /size")
		poll(bearer)
		assert.Contains(t, v.stderr.String(), "pushing to the sink works again")
		assert.Zero(t, v.cloud.Traffic().Requests)
	})
}

func TestTheHTTPSinkNeedsAToken(t *testing.T) {
	term := newTerminal(t, clouds.CloudWatch)
	assert.Equal(t, 1, term.run("run", "--sink=http", "--fleet=orders", "--source=sidekiq", "--store-url=redis://127.0.0.1:1", "--target-wait-seconds=140"))
	assert.Contains(t, term.stderr.String(), "set PORT, SCALESIGNAL_SIZE_TOKEN and a wait target")
}

type chartSchema struct {
	Properties map[string]struct{ Enum []any }
}

func readChartSchema(t *testing.T) (schema chartSchema) {
	text, err := os.ReadFile("../../helm/scalesignal/values.schema.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &schema))
	return schema
}

func TestTheChartTakesEverySource(t *testing.T) {
	names := []any{""} // which the chart refuses in words of its own
	for _, source := range sources() {
		names = append(names, source.name)
	}
	assert.ElementsMatch(t, names, readChartSchema(t).Properties["source"].Enum)
}

func TestSimulateOnKubernetesHasAWatcher(t *testing.T) {
	term := newTerminal(t, clouds.CloudWatch)
	require.Zero(t, term.run("simulate", "--platform=kubernetes", "--scenario=from-zero", "--peer=keda,aws"), term.stderr.String())
	assert.Contains(t, term.stdout.String(), "from-zero on kubernetes, with a wait target of 140 s and a watcher")

	assert.Equal(t, 1, term.run("simulate", "--platform=kubernetes", "--policy=demand"))
	assert.Contains(t, term.stderr.String(), "leave out --policy demand")
	assert.Equal(t, 1, term.run("simulate", "--platform=ecs", "--drains"))
	assert.Contains(t, term.stderr.String(), "use it with --platform kubernetes")
}

func TestTunePrintsValuesOfTheChart(t *testing.T) {
	term := newTerminal(t, clouds.CloudWatch)
	require.Zero(t, term.run(smallTuning(t, "--platform kubernetes --p95-wait-seconds 900 --target-wait-seconds 200 --max-instances 4")...))
	var values map[string]float64
	require.NoError(t, yaml.Unmarshal([]byte(strings.Split(term.stdout.String(), "\n\n")[2]), &values))
	require.Len(t, values, 4)
	for name := range values {
		assert.Contains(t, readChartSchema(t).Properties, name)
	}
}
