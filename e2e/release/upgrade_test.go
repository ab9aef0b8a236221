package release

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/moto"
	"github.com/scalesignal/scalesignal/cmd/e2e/internal/tf"
	"github.com/scalesignal/scalesignal/internal/testenv"
)

// Each module has a deployment in testdata, written against the release, that calls it in enough ways
// to make every one of its resources.
func TestUpgrade(t *testing.T) {
	t.Parallel()
	release := testenv.Release(t)
	for _, name := range moduleNames(t, release) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := tf.Config{From: release, Files: map[string]string{"main.tf": readFile(t, filepath.Join("testdata", name, "main.tf"))}}
			var before, after tf.Values
			if name == "ecs" {
				before, after = upgradeOnMoto(t, config)
			} else {
				before, after = upgradeOnMocks(t, config, name)
			}
			assertMakesEveryResource(t, before, readModule(t, release, name))
			assertKept(t, outputs(t, before), outputs(t, after))
		})
	}
}

func upgradeOnMoto(t *testing.T, config tf.Config) (before, after tf.Values) {
	config.Env = []string{"AWS_ENDPOINT_URL=" + moto.Start(t)}
	deployment := tf.Init(t, "deployment", config)
	before = deployment.Apply(t, nil)
	deployment.Upgrade(t)
	require.Empty(t, deployment.Plan(t, nil).Destroyed, "an upgrade from the release destroys or replaces these")
	return before, deployment.Apply(t, nil)
}

// upgradeOnMocks compares addresses alone, as a mock keeps no state and never asks for a replacement.
func upgradeOnMocks(t *testing.T, config tf.Config, name string) (before, after tf.Values) {
	mocks := readFile(t, filepath.Join("testdata", name, "mocks.hcl"))
	deployment := tf.Init(t, "deployment", config)
	before = deployment.MockApply(t, mocks, nil)
	deployment.Upgrade(t)
	after = deployment.MockApply(t, mocks, nil)

	moves := readMoves(t, readModule(t, testenv.Root(t), name))
	for _, address := range slices.Sorted(maps.Keys(before.Resources)) {
		call, instance := splitAddress(address)
		if _, kept := after.Resources[call+follow(instance, moves)]; !kept && !strings.HasPrefix(instance, "data.") {
			t.Errorf("an upgrade from the release destroys %s: keep it, or add a moved block", address)
		}
	}
	return before, after
}

// splitAddress cuts after the module call, as in "module.orders.".
func splitAddress(address string) (call, instance string) {
	name, instance, _ := strings.Cut(strings.TrimPrefix(address, "module."), ".")
	return "module." + name + ".", instance
}

func assertMakesEveryResource(t *testing.T, state tf.Values, module configuration) {
	var made []string
	for address := range state.Resources {
		_, instance := splitAddress(address)
		resource, _, _ := strings.Cut(instance, "[")
		made = append(made, resource)
	}
	for _, resource := range module["resource"] {
		assert.Contains(t, made, strings.Join(resource.Labels, "."), "the deployment in testdata must make this, or nothing guards it")
	}
}

func outputs(t *testing.T, state tf.Values) surface {
	require.NotEmpty(t, state.Outputs)
	document, err := json.Marshal(state.Outputs)
	require.NoError(t, err)
	return jsonSurface(t, document)
}
