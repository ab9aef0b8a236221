package cloudrun

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/tf"
	"github.com/scalesignal/scalesignal/internal/testenv"
)

// deployment scales a pool and a service. Both are one stand-in, whose name outlasts it as a real workload's does.
func deployment(source string, more ...string) string {
	scale := func(kind string) string {
		return call(kind, source, append([]string{fmt.Sprintf(`
			fleet           = %[1]q
			project         = "shop-1234"
			region          = "us-central1"
			workload        = { type = %[1]q, name = terraform_data.workload.input }
			workload_uid    = terraform_data.workload.id
			service_account = "orders@shop-1234.iam.gserviceaccount.com"
			notification_channels = []
			dashboard       = true
			watcher         = { image = "watcher", source = "river", secret_id = "projects/shop-1234/secrets/store" }`, kind)}, more...)...)
	}
	return providers + "resource \"terraform_data\" \"workload\" { input = \"orders\" }\n" + scale("worker_pool") + scale("service")
}

// Terraform runs these, since its tests can hand a state from one configuration to the next.
const lifecycleRuns = `
run "release" {
  state_key = "shared"
  module { source = "./release" }
}
run "upgrade" {
  state_key = "shared"
  command   = plan
  module { source = "./upgraded" }
}
run "upgraded" {
  state_key = "shared"
  module { source = "./upgraded" }
}
run "replace" {
  state_key = "shared"
  command   = plan
  module { source = "./upgraded" }
  plan_options { replace = [terraform_data.workload] }
}`

func TestLifecycle(t *testing.T) {
	module := tf.Init(t, "deployment", tf.Config{Program: tf.Terraform, Files: map[string]string{
		"versions.tf":          providers,
		"lifecycle.tftest.hcl": mocks + lifecycleRuns,
		"release/main.tf":      deployment(filepath.Join(testenv.Release(t), "terraform", "cloudrun")),
		"upgraded/main.tf":     deployment("../../terraform/cloudrun", `policy = "demand"`),
	}})
	plans := readPlans(t, module.Run(t, "test", "-json", "-verbose"))

	t.Run("an upgrade destroys nothing", func(t *testing.T) {
		require.NotEmpty(t, plans["upgrade"])
		assert.Empty(t, destructions(plans["upgrade"]))
		// A mock never asks for a replacement, so look at what the real provider would ask for one over.
		for _, resource := range plans["upgrade"] {
			for _, name := range []string{"name", "account_id", "parameter_id", "project", "location", "role", "member", "secret_id"} {
				if was, existed := resource.Change.Before[name]; existed {
					assert.Equal(t, was, resource.Change.After[name], "%s of %s", name, resource.Address)
				}
			}
		}
	})
	t.Run("a replaced workload is granted again, and frees its name first", func(t *testing.T) {
		assert.Equal(t, map[string]string{
			"terraform_data.workload": "delete create",
			"module.worker_pool.google_cloud_run_v2_worker_pool_iam_member.crema[0]": "delete create",
			"module.service.google_cloud_run_v2_service_iam_member.crema[0]":         "delete create",
		}, destructions(plans["replace"]))
	})
}

type change struct {
	Address string
	Change  struct {
		Actions       []string
		Before, After map[string]any
	}
}

func readPlans(t *testing.T, output string) map[string][]change {
	plans := map[string][]change{}
	for line := range strings.Lines(output) {
		var message struct {
			Run  string `json:"@testrun"`
			Plan struct {
				Changes []change `json:"resource_changes"`
			} `json:"test_plan"`
		}
		require.NoError(t, json.Unmarshal([]byte(line), &message))
		plans[message.Run] = append(plans[message.Run], message.Plan.Changes...)
	}
	return plans
}

func destructions(plan []change) map[string]string {
	actions := map[string]string{}
	for _, resource := range plan {
		if slices.Contains(resource.Change.Actions, "delete") {
			actions[resource.Address] = strings.Join(resource.Change.Actions, " ")
		}
	}
	return actions
}

func TestFirstApplyWaitsForGrants(t *testing.T) {
	graph := tf.Init(t, "examples/cloudrun", tf.Config{Program: tf.Terraform}).Run(t, "graph")
	needs := map[string][]string{}
	for _, edge := range regexp.MustCompile(`"(\S+)" -> "(\S+)"`).FindAllStringSubmatch(graph, -1) {
		needs[edge[1]] = append(needs[edge[1]], edge[2])
	}
	var follows func(later, earlier string) bool
	follows = func(later, earlier string) bool {
		return slices.ContainsFunc(needs[later], func(need string) bool { return need == earlier || follows(need, earlier) })
	}

	assert.True(t, follows("google_service_account.worker", "google_project_service.iam"))
	for grantee, c := range map[string]struct{ wait, start string }{
		"crema":   {"module.scaling.time_sleep.crema_grants", "module.scaling.google_cloud_run_v2_service.crema"},
		"watcher": {"module.scaling.time_sleep.watcher_grants", "module.scaling.google_cloud_run_v2_worker_pool.watcher"},
		"worker":  {"time_sleep.worker_grant", "google_cloud_run_v2_worker_pool.worker"},
	} {
		assert.True(t, follows(c.start, c.wait), c.start)
		grants := regexp.MustCompile(`"(\S+_iam_member\.`+grantee+`(?:_\w+)?)" ->`).FindAllStringSubmatch(graph, -1)
		require.NotEmpty(t, grants)
		for _, grant := range grants {
			assert.True(t, follows(c.wait, grant[1]), grant[1])
		}
	}
}
