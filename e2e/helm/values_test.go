package helm

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/release"
	"github.com/scalesignal/scalesignal/internal/settings"
	"github.com/scalesignal/scalesignal/internal/testenv"
)

// awkward is text that YAML, Helm's templates and the kubelet would each take for something else.
const awkward = "SELECT $$a$$, '$(PORT)' # {{ .Values }}\n- \"é\": <&>"

func everyValue() values {
	return required(values{
		"store_secret_key": "true", "deployment": "123", "token_secret": "own-token", "settings_secret": "more",
		"settings": values{"TEXT": awkward, "NUMBER": 1_000_000, "SWITCH": false}, "fleet": "no: #1", "queues": []string{"mail", "$(PORT)"},
		"interval_seconds": 20, "detail": true, "slots_per_instance": 8, "startup_seconds": 45, "job_seconds": 0.001, "hold_seconds": 86400,
		"target_utilization": 0.7, "per_queue": values{"mail": values{"slots": 4}}, "min_instances": 0, "drains": true,
		"service_account": "watcher", "image_pull_secrets": []string{"registry"}, "node_selector": values{"pool": "on"}, "tolerations": []values{{"operator": "Exists"}},
		"pod_labels": values{"team": "1", "app.kubernetes.io/name": "other"}, "pod_annotations": values{"note": awkward},
		"resources": values{"limits": values{"memory": "1Gi"}}, "global": values{},
	})
}

func schemaPath(t *testing.T) string {
	return filepath.Join(testenv.Root(t), chartFolder, "values.schema.json")
}

func TestLint(t *testing.T) {
	t.Parallel()
	for _, v := range []values{required(nil), everyValue()} {
		output, err := helm(t, v, "lint", "--strict", chartFolder)
		require.NoError(t, err, output)
	}
}

func TestEveryValueArrivesAsItWasGiven(t *testing.T) {
	t.Parallel()
	var schema struct{ Properties values }
	text, err := os.ReadFile(schemaPath(t))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &schema))
	require.Equal(t, slices.Sorted(maps.Keys(schema.Properties)), slices.Sorted(maps.Keys(everyValue())))

	m := render(t, everyValue())
	assert.Equal(t, map[string]string{
		"PORT": "8080", "SCALESIGNAL_SINK": "http", "SCALESIGNAL_SOURCE": "sidekiq", "SCALESIGNAL_STORE_URL": "store/true", "SCALESIGNAL_SIZE_TOKEN": "own-token/token",
		"TEXT": awkward, "NUMBER": "1000000", "SWITCH": "false",
		settings.Fleet.Variable: "no: #1", settings.Queues.Variable: "mail,$(PORT)", settings.Interval.Variable: "20", settings.Detail.Variable: "true",
		settings.TargetWait.Variable: "140", settings.Slots.Variable: "8", settings.Startup.Variable: "45", settings.JobDuration.Variable: "0.001",
		settings.Hold.Variable: "86400", settings.TargetUtilization.Variable: "0.7", settings.PerQueue.Variable: `{"mail":{"slots":4}}`,
		settings.MinInstances.Variable: "0", settings.MaxInstances.Variable: "50", settings.Drains.Variable: "true",
	}, environment(t, m))
	for path, want := range map[string]string{
		"ScaledObject.spec.scaleTargetRef.name": "123", "Deployment.spec.template.metadata.annotations.note": awkward, "Deployment.spec.template.metadata.labels.team": "1",
		pod + ".serviceAccountName": "watcher", pod + ".imagePullSecrets.name": "registry", pod + ".nodeSelector.pool": "on", pod + ".tolerations.operator": "Exists",
		pod + ".containers.envFrom.secretRef.name": "more", pod + ".containers.resources.limits.memory": "1Gi",
	} {
		assert.Equal(t, want, at[string](t, m, path), path)
	}
	assert.Subset(t, at[map[string]string](t, m, "Deployment.spec.template.metadata.labels"), at[map[string]string](t, m, "Service.spec.selector"))
}

func TestEachSettingIsAValueWithTheTablesDefaultAndBounds(t *testing.T) {
	t.Parallel()
	schema, err := jsonschema.NewCompiler().Compile(schemaPath(t))
	require.NoError(t, err)
	defaults := environment(t, render(t, required(nil)))
	for _, setting := range settings.All() {
		if !setting.Derived {
			require.Contains(t, schema.Properties, setting.Name)
		}
		if setting.Derived || setting.Kind < settings.Seconds {
			continue
		}
		if _, isRequired := required(nil)[setting.Name]; !isRequired {
			want := strings.TrimPrefix(fmt.Sprint(setting.Default+setting.ModuleDefault), "0")
			assert.Equal(t, want, defaults[setting.Variable], "the default of %s", setting.Name)
		}
		for _, value := range append([]float64{-1, 0, 0.0005, 0.5, 1, 1.5, 2, 70, 1 << 31, setting.Min, setting.Min - 0.0001, setting.Max, setting.Max + 1}, setting.Choices...) {
			assert.Equal(t, setting.Check(value) == "", schema.Validate(values{setting.Name: value}) == nil, "whether %s may be %g", setting.Name, value)
		}
	}
}

func TestABadValueFailsWithItsFix(t *testing.T) {
	t.Parallel()
	const url = "redis://me:hunter2@store" //nolint:gosec // made up
	for fix, v := range map[string]values{
		"Set image to":                             {"image": nil},
		"Set deployment to the name of the":        {"deployment": nil},
		"Set source to":                            {"source": nil},
		"Set target_wait_seconds to":               {"target_wait_seconds": nil},
		"Set max_instances to":                     {"max_instances": nil},
		"Set store_secret to the name of a Secret": {"store_secret": nil},
		"Set store_secret to the name of an":       {"store_secret": url},
		"Set store_secret_key to":                  {"store_secret_key": url},
		"Set deployment to the name of an":         {"deployment": "deployment/worker"},
		"Set fleet to":                             {"fleet": "café"},
		"must be one of '', 'asynq'":               {"source": "Sidekiq"},
		"'/target_wait_seconds': got string, want": {"target_wait_seconds": "2m"},
		"'/target_utilization': maximum: got 70":   {"target_utilization": 70},
		"'store_url' not allowed":                  {"store_url": url},
		"'slot' not allowed":                       {"per_queue": values{"mail": values{"slot": 1}}},
		"Set min_instances to at most":             {"min_instances": 51},
		"since bullmq cannot list them":            {"source": "bullmq"},
		"with no comma":                            {"queues": []string{"a,b"}},
		`Add "mail" to queues`:                     {"queues": []string{"a"}, "per_queue": values{"mail": values{"slots": 1}}},
		"Take SCALESIGNAL_STORE_URL out":           {"settings": values{"SCALESIGNAL_STORE_URL": url}},
		"Take SCALESIGNAL_HOLD out":                {"settings": values{"SCALESIGNAL_HOLD": 1}},
		"Name each of settings as its variable":    {"settings": values{"river-schema": "jobs"}},
		"SCALESIGNAL_SQS_DELETES to after-job":     {"source": "sqs", "queues": []string{"a"}},
		"or settings.SCALESIGNAL_SQS_QUEUE_URLS":   {"source": "sqs", "settings": values{"SCALESIGNAL_SQS_DELETES": "after-job"}},
		"Set settings.SCALESIGNAL_SQL_QUERY":       {"source": "sql"},
	} {
		output, err := helm(t, required(v), "template", "orders", chartFolder)
		require.Error(t, err, fix)
		assert.Contains(t, output, fix)
		assert.NotContains(t, output, "hunter2")
	}
	for _, name := range []string{"orders.prod", strings.Repeat("a", 43)} {
		output, err := helm(t, required(nil), "template", name, chartFolder)
		require.Error(t, err)
		assert.Contains(t, output, "Give the release a name of at most 42")
	}
}

func TestSQSNeedsNoStoreSecret(t *testing.T) {
	t.Parallel()
	m := render(t, required(values{"source": "sqs", "store_secret": nil, "queues": []string{"a"}, "settings": values{"SCALESIGNAL_SQS_DELETES": "after-job"}}))
	assert.NotContains(t, environment(t, m), "SCALESIGNAL_STORE_URL")
}

func TestTheChartHasTheReleasesVersion(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile(filepath.Join(testenv.Root(t), chartFolder, "Chart.yaml"))
	require.NoError(t, err)
	assert.Contains(t, string(text), fmt.Sprintf("\nversion: %s\nappVersion: %[1]s\n", release.Version))
}
