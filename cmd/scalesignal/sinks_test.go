package main

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/clouds"
)

func TestCheckNeedsOnlyAModulesEnvironment(t *testing.T) {
	const (
		released = "SCALESIGNAL_FLEET=orders SCALESIGNAL_INTERVAL=10s SCALESIGNAL_DETAIL=false SCALESIGNAL_QUEUES=mail SCALESIGNAL_SLOTS=8 "
		waiting  = released + "SCALESIGNAL_TARGET_WAIT=140s SCALESIGNAL_STARTUP=60s SCALESIGNAL_HOLD=300s SCALESIGNAL_TARGET_UTILIZATION=0.7 SCALESIGNAL_MAX_INSTANCES=50 "
	)
	modules := map[string]struct{ folder, variables string }{
		"cloudwatch": {"ecs", "AWS_REGION=eu-west-1 SCALESIGNAL_CLOUDWATCH_NAMESPACE=ScaleSignal"},
		"gcm":        {"cloudrun", "SCALESIGNAL_GCM_PROJECT=orders-prod SCALESIGNAL_GCM_LOCATION=us-central1"},
		"azure": {"containerapps", "SCALESIGNAL_AZURE_ENDPOINT=https://127.0.0.1 SCALESIGNAL_AZURE_RULE_ID=dcr-1 " +
			"SCALESIGNAL_AZURE_STREAM=Custom-ScaleSignal AZURE_CLIENT_ID=workers"},
	}
	for _, cloud := range clouds.All() {
		module := modules[cloud.Name]
		for _, environment := range []string{released + module.variables, waiting + module.variables} {
			term := newTerminal(t, cloud.Start)
			for assignment := range strings.FieldsSeq(environment) {
				name, value, _ := strings.Cut(assignment, "=")
				t.Setenv(name, value)
			}
			openFake := term.platform.openSink
			term.platform.openSink = func(ctx context.Context) (cloudSink, error) {
				kind, err := chooseSink()
				require.NoError(t, err)
				require.Equal(t, cloud.Name, kind.name)
				assert.Contains(t, variablesSetBy(t, module.folder), kind.sign.variable)
				return openFake(ctx)
			}
			status := term.run("check", "--source=redis-list", "--list-processing-key={queue}:busy", "--store-url=redis://"+scriptedRedis(t))
			require.Zero(t, status, term.stderr.String())
			assert.Equal(t, 1, term.cloud.Traffic().Requests)
		}
	}
}

// variablesSetBy leaves out those that only the watcher gets.
func variablesSetBy(t *testing.T, module string) (names []string) {
	files, err := filepath.Glob("../../terraform/" + module + "/*.tf")
	require.NoError(t, err)
	for _, file := range slices.DeleteFunc(files, func(file string) bool { return strings.HasPrefix(filepath.Base(file), "watcher") }) {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, match := range regexp.MustCompile(`(?m)^ +(SCALESIGNAL_\w+) +=`).FindAllStringSubmatch(string(content), -1) {
			names = append(names, match[1])
		}
	}
	return names
}

func TestTwoCloudsNeedAChoice(t *testing.T) {
	newTerminal(t, clouds.CloudWatch)
	_, err := chooseSink()
	require.ErrorContains(t, err, "use one of azure, cloudwatch, gcm")

	t.Setenv(namespaceSetting.variable, "ScaleSignal")
	t.Setenv(projectSetting.variable, "orders-prod")
	_, err = chooseSink()
	require.ErrorContains(t, err, "choose a cloud with SCALESIGNAL_SINK")

	t.Setenv(sinkSetting.variable, "gcm")
	kind, err := chooseSink()
	require.NoError(t, err)
	assert.Equal(t, "gcm", kind.name)
}

func TestTheModulesKnowWhichSourcesNeedQueues(t *testing.T) {
	var need []string
	for _, source := range sources() {
		for _, url := range []string{"postgres://127.0.0.1/unused", "redis://127.0.0.1", "http://me:unused@127.0.0.1"} {
			newTerminal(t, clouds.CloudWatch)
			t.Setenv(storeURLSetting.variable, url)
			if store, err := source.open(t.Context(), nil); err == nil {
				store.Close()
			} else if strings.Contains(err.Error(), queuesSetting.variable) {
				need = append(need, source.name)
			}
		}
	}
	list := `["` + strings.Join(slices.Compact(slices.Sorted(slices.Values(need))), `", "`) + `"]`
	for _, platform := range simulate.Platforms() {
		assert.Contains(t, variablesOf(t, platform), list, "%s must ask for queues with these", platform)
	}
}
