package helm

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/chart"
	"github.com/scalesignal/scalesignal/internal/testenv"
)

const chartFolder = "helm/scalesignal"

type values = map[string]any

// required adds the values that the chart requires. A nil takes one away.
func required(more values) values {
	all := values{"image": "scalesignal", "deployment": "worker", "source": "sidekiq", "store_secret": "store", "target_wait_seconds": 140, "max_instances": 50}
	maps.Copy(all, more)
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	return all
}

// command runs at the top of the checkout, and can find no cluster.
func command(t *testing.T, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = testenv.Root(t), []string{"HOME=" + t.TempDir(), "KUBECONFIG=/dev/null"}
	return cmd
}

// helm gives the values on its standard input, and returns all that it prints.
func helm(t *testing.T, v values, args ...string) (string, error) {
	encoded, err := json.Marshal(v)
	require.NoError(t, err)
	cmd := command(t, testenv.Tool(t, "helm", "helm"), append(args, "--values=-")...)
	cmd.Stdin = bytes.NewReader(encoded)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// manifests are a release's objects, by kind.
type manifests map[string]map[string]any

func render(t *testing.T, v values) manifests {
	output, err := helm(t, v, "template", "orders", chartFolder, "--namespace=shop")
	require.NoError(t, err, output)
	return parse(t, output)
}

func parse(t *testing.T, text string) manifests {
	all := manifests{}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var object map[string]any
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return all
		}
		require.NoError(t, err, text)
		kind := object["kind"].(string)
		require.NotContains(t, all, kind)
		all[kind] = object
	}
}

// at decodes the field at a path such as "Service.spec.selector". In a list it takes the only item.
func at[T any](t *testing.T, m manifests, path string) (field T) {
	t.Helper()
	names := strings.Split(path, ".")
	var node any = m[names[0]]
	for _, name := range names[1:] {
		if list, ok := node.([]any); ok {
			require.Len(t, list, 1, path)
			node = list[0]
		}
		require.Contains(t, node, name, path)
		node = node.(map[string]any)[name]
	}
	encoded, err := json.Marshal(node)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(encoded, &field), path)
	return field
}

const pod = "Deployment.spec.template.spec"

// environment is the watcher's. It has secrets as NAME/KEY.
func environment(t *testing.T, m manifests) map[string]string {
	environ, err := at[[]chart.Container](t, m, pod+".containers")[0].Environ(func(name, key string) (string, error) { return name + "/" + key, nil })
	require.NoError(t, err)
	variables := map[string]string{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		require.NotContains(t, variables, name)
		variables[name] = value
	}
	return variables
}
