package helm

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/chart"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy"
)

// kedasSchema is that of a kind in KEDA's own CRD. It also refuses the unknown fields that the API server would.
func kedasSchema(t *testing.T, kind string) (apiVersion string, schema *jsonschema.Schema) {
	text, err := os.ReadFile(filepath.Join(chart.KEDAsCRDs(t), "keda.sh_"+strings.ToLower(kind)+"s.yaml"))
	require.NoError(t, err)
	crd := parse(t, string(text))
	document := at[map[string]any](t, crd, "CustomResourceDefinition.spec.versions.schema.openAPIV3Schema")
	refuseUnknownFields(document)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("crd.json", document))
	schema, err = compiler.Compile("crd.json")
	require.NoError(t, err)
	return at[string](t, crd, "CustomResourceDefinition.spec.group") + "/" + at[string](t, crd, "CustomResourceDefinition.spec.versions.name"), schema
}

func refuseUnknownFields(schema map[string]any) {
	if items, ok := schema["items"].(map[string]any); ok {
		refuseUnknownFields(items)
	}
	if properties, ok := schema["properties"].(map[string]any); ok {
		schema["additionalProperties"] = false
		for _, property := range properties {
			refuseUnknownFields(property.(map[string]any))
		}
	}
}

func TestKEDAsCRDsAcceptWhatIsRendered(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"ScaledObject", "TriggerAuthentication"} {
		apiVersion, schema := kedasSchema(t, kind)
		for _, v := range []values{required(nil), everyValue()} {
			m := render(t, v)
			assert.Equal(t, apiVersion, m[kind]["apiVersion"])
			object := at[map[string]any](t, m, kind)
			require.NoError(t, schema.Validate(object))

			object["spec"].(map[string]any)["misspelt"] = 1
			require.ErrorContains(t, schema.Validate(object), "misspelt")
		}
	}
}

func TestKEDAAsksTheWatcherAndHoldsWithNoAnswer(t *testing.T) {
	t.Parallel()
	m := render(t, required(values{"min_instances": 0, "max_instances": 2_000_000}))
	assert.Equal(t, "worker", at[string](t, m, "ScaledObject.spec.scaleTargetRef.name"))
	assert.Equal(t, []int{0, 2_000_000}, []int{at[int](t, m, "ScaledObject.spec.minReplicaCount"), at[int](t, m, "ScaledObject.spec.maxReplicaCount")})
	assert.Equal(t, values{"behavior": "currentReplicas", "failureThreshold": 0.0, "replicas": 1.0}, at[values](t, m, "ScaledObject.spec.fallback"))
	for _, period := range []string{"cooldownPeriod", "initialCooldownPeriod"} {
		assert.Greater(t, at[int](t, m, "ScaledObject.spec."+period), 2*at[int](t, m, "ScaledObject.spec.pollingInterval"), "one poll must not stop a fleet")
	}

	assert.Equal(t, values{"formula": at[string](t, m, "ScaledObject.spec.triggers.name"), "target": "1", "metricType": "AverageValue"},
		at[values](t, m, "ScaledObject.spec.advanced.scalingModifiers"))
	assert.Equal(t, map[string]string{
		"url": "http://" + at[string](t, m, "Service.metadata.name") + ".shop.svc:8080/size", "format": "json", "valueLocation": "instances", "targetValue": "1", "authMode": "bearer",
	}, at[map[string]string](t, m, "ScaledObject.spec.triggers.metadata"))
	assert.Equal(t, 8080, at[int](t, m, "Service.spec.ports.port"))
	assert.Equal(t, at[string](t, m, pod+".containers.ports.name"), at[string](t, m, "Service.spec.ports.targetPort"))
	assert.Equal(t, string(at[json.Number](t, m, pod+".containers.ports.containerPort")), environment(t, m)["PORT"])
	assert.Equal(t, at[string](t, m, "TriggerAuthentication.metadata.name"), at[string](t, m, "ScaledObject.spec.triggers.authenticationRef.name"))
}

func TestTheSimulatorRunsWhatIsRendered(t *testing.T) {
	t.Parallel()
	sizing := values{
		"fleet": "orders", "interval_seconds": 20, "target_wait_seconds": 140.5, "slots_per_instance": 8, "startup_seconds": 45, "job_seconds": 0.25,
		"hold_seconds": 90, "target_utilization": 0.7, "min_instances": 0, "max_instances": 50, "drains": true,
	}
	m := render(t, required(sizing))
	rendered := environment(t, m)
	for _, name := range []string{"PORT", "SCALESIGNAL_SINK", "SCALESIGNAL_SOURCE", "SCALESIGNAL_STORE_URL", "SCALESIGNAL_SIZE_TOKEN"} {
		delete(rendered, name)
	}
	assert.Equal(t, rendered, policy.ChartEnvironment(sizing))

	simulated, err := policy.ForKubernetes()
	require.NoError(t, err)
	object := at[policy.ScaledObject](t, m, "ScaledObject.spec")
	object.Behavior = at[*policy.Behavior](t, m, "ScaledObject.spec.advanced.horizontalPodAutoscalerConfig.behavior")
	assert.Equal(t, object, simulated)
}
