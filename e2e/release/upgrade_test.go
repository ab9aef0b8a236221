package release

import (
	"encoding/json"
	"maps"
	"os"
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

// Each module has a deployment in testdata, written against the release, that calls it in enough ways to make every
// one of its resources. A line that begins with "#+" is what a user adds on upgrading.
func TestUpgrade(t *testing.T) {
	t.Parallel()
	release := testenv.Release(t)
	for _, name := range moduleNames(t, release) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := tf.Config{From: release, Files: map[string]string{"main.tf": readFile(t, filepath.Join("testdata", name, "main.tf"))}}
			upgrade := upgradeOnMocks
			if name == "ecs" {
				upgrade = upgradeOnMoto
			}
			before, after, breaks := upgrade(t, config, name)
			released := readModule(t, release, name)
			assertMakesEveryResource(t, before, released)
			assert.Subset(t, readMoves(t, readModule(t, testenv.Root(t), name)), readMoves(t, released), "states of earlier releases need these")
			assertOnlyIntended(t, append(breaks, surfaceBreaks(outputs(t, before), outputs(t, after))...))
		})
	}
}

// upgradeModules adds the user's lines, once the subcommand plan has refused a module with neither policy and one with both.
func upgradeModules(t *testing.T, deployment *tf.Module, plan ...string) {
	deployment.Upgrade(t)
	main := filepath.Join(deployment.Dir, "main.tf")
	released := readFile(t, main)
	add := func(before string) {
		require.NoError(t, os.WriteFile(main, []byte(strings.ReplaceAll(released, "#+", before)), 0o600))
	}
	for _, wrong := range []string{"#", "target_wait_seconds = 60\n"} {
		add(wrong)
		_, err := deployment.Exec(t, tf.OpenTofu, plan...)
		require.Error(t, err)
		assert.Regexp(t, `(?m)^ +target_wait_seconds = 140\n +policy += "demand"$`, err.Error())
	}
	add("")
}

// upgradeOnMoto lets the Wait policy's resources change in place. Under Demand, nothing may change at all.
func upgradeOnMoto(t *testing.T, config tf.Config, _ string) (before, after tf.Values, breaks []string) {
	config.Env = []string{"AWS_ENDPOINT_URL=" + moto.Start(t)}
	deployment := tf.Init(t, "deployment", config)
	before = deployment.Apply(t, nil)
	upgradeModules(t, deployment, "plan", "-refresh=false")
	for line := range strings.Lines(deployment.Run(t, "plan", "-json")) {
		var message struct {
			Type   string
			Change struct {
				Action   string
				Resource struct{ Addr string }
			}
		}
		require.NoError(t, json.Unmarshal([]byte(line), &message))
		action, address := message.Change.Action, message.Change.Resource.Addr
		harmless := action == "read" || action == "move" || strings.HasPrefix(address, "module.wait.") && (action == "create" || action == "update")
		if message.Type == "planned_change" && !harmless {
			breaks = append(breaks, action+" "+address)
		}
	}
	return before, deployment.Apply(t, nil), breaks
}

// upgradeOnMocks compares addresses alone, as a mock keeps no state and never asks for a replacement.
func upgradeOnMocks(t *testing.T, config tf.Config, name string) (before, after tf.Values, breaks []string) {
	mocks := readFile(t, filepath.Join("testdata", name, "mocks.hcl"))
	deployment := tf.Init(t, "deployment", config)
	before = deployment.MockApply(t, mocks, nil)
	require.NoError(t, os.WriteFile(filepath.Join(deployment.Dir, "plan.tftest.hcl"), []byte(mocks+"\nrun \"plan\" { command = plan }\n"), 0o600))
	upgradeModules(t, deployment, "test")
	after = deployment.MockApply(t, mocks, nil)

	moves := readMoves(t, readModule(t, testenv.Root(t), name))
	for _, address := range slices.Sorted(maps.Keys(before.Resources)) {
		call, instance := splitAddress(address)
		if _, kept := after.Resources[call+follow(instance, moves)]; !kept && !strings.HasPrefix(instance, "data.") {
			breaks = append(breaks, "delete "+address)
		}
	}
	return before, after, breaks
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
	return jsonSurface(t, "output", document)
}
