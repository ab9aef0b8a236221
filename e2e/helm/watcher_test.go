package helm

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/testenv"
)

func TestTheWatcherHasNoPrivileges(t *testing.T) {
	t.Parallel()
	m := render(t, required(nil))
	assert.Equal(t, []string{"Deployment", "ScaledObject", "Secret", "Service", "TriggerAuthentication"}, slices.Sorted(maps.Keys(m)), "it has no role")
	for path, want := range map[string]any{
		".automountServiceAccountToken": false, ".securityContext.runAsNonRoot": true,
		".containers.securityContext.readOnlyRootFilesystem": true, ".containers.securityContext.allowPrivilegeEscalation": false,
		".containers.securityContext.capabilities.drop": []any{"ALL"},
		".containers.livenessProbe.httpGet.path":        "/", ".containers.readinessProbe.httpGet.path": "/",
	} {
		assert.Equal(t, want, at[any](t, m, pod+path), path)
	}
	assert.Len(t, at[values](t, m, pod+".containers.resources.limits"), 2)
}

func TestKEDAAndTheWatcherShareAToken(t *testing.T) {
	t.Parallel()
	made, own := render(t, required(nil)), render(t, required(values{"token_secret": "own"}))
	for name, m := range map[string]manifests{at[string](t, made, "Secret.metadata.name"): made, "own": own} {
		assert.Equal(t, name+"/token", environment(t, m)["SCALESIGNAL_SIZE_TOKEN"])
		assert.Equal(t, []values{{"parameter": "token", "name": name, "key": "token"}}, at[[]values](t, m, "TriggerAuthentication.spec.secretTargetRef"))
	}
	assert.Regexp(t, "^[A-Za-z0-9]{40}$", string(at[[]byte](t, made, "Secret.data.token")))
	assert.NotContains(t, own, "Secret")
	assert.Equal(t, own, render(t, required(values{"token_secret": "own"})))

	again := render(t, required(nil)) // with no cluster in which to find the first
	assert.NotEqual(t, made["Secret"], again["Secret"])
	assert.NotEqual(t, made["Deployment"], again["Deployment"], "a new token restarts the watcher")
}

func TestTheCommandAcceptsTheWatchersVariables(t *testing.T) {
	t.Parallel()
	program, store := testenv.Build(t, ".", "./cmd/scalesignal"), "redis://"+testenv.Redis(t)
	for _, v := range []values{required(values{"queues": []string{"mail"}}), everyValue()} {
		v["source"], v["settings"] = "redis-list", values{"SCALESIGNAL_LIST_PROCESSING_KEY": "{queue}:processing"} // which may be empty
		check := command(t, program, "check")
		for name, value := range environment(t, render(t, v)) {
			check.Env = append(check.Env, name+"="+value)
		}
		check.Env = append(check.Env, "SCALESIGNAL_STORE_URL="+store)
		output, err := check.CombinedOutput()
		require.NoError(t, err, "%s", output)
		assert.Contains(t, string(output), "Nothing was sent: the platform asks GET /size.")
	}
}

func TestTheNotesWarnOfATargetThatIsTooShort(t *testing.T) {
	t.Parallel()
	const warning = "cannot meet a target under"
	notes := func(target int) string {
		output, err := helm(t, required(values{"target_wait_seconds": target}), "install", "orders", chartFolder, "--dry-run=client")
		require.NoError(t, err, output)
		return output
	}
	assert.Contains(t, notes(79), warning)
	assert.NotContains(t, notes(80), warning)
}
